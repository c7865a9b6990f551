// The types of report.js, for the type checker alone.

/** Its sign and its text, or a list of that and the lines that it stands for. */
type Line = string | [string, string[]];

/** A line that both sides have, or the old lines and the new ones that take their place. */
type Run = { same: Line } | { removed: Line[]; added: Line[] };

/** What the search shows or hides. */
interface Item {
  element: HTMLElement;
  has(word: string): boolean;
  /** The entries that it is about. */
  reached: Item[];
  /** The causes and findings that are about it. */
  told: Item[];
  clusters: string[];
  codes: string[];
}

/** The lines of each diff, which report.html.j2 puts before the script. */
declare const LINES: Line[][];
