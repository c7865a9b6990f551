//! The output of `git diff`, file by file. Gitea's list of a pull request's files has no patches.

use crate::api::ChangedFile;

/// The files that have hunks.
pub(super) fn split(diff: &str) -> Vec<ChangedFile> {
    let file = |section: &str| {
        let (header, hunks) = section.split_at(section.find("\n@@ ")?);
        let old = header.lines().find_map(|line| path(line.strip_prefix("--- ")?));
        let new = header.lines().find_map(|line| path(line.strip_prefix("+++ ")?));
        let path = new.or_else(|| old.clone())?;
        Some(ChangedFile { previous_path: old.filter(|old| *old != path), path, patch: Some(hunks[1..].to_owned()) })
    };
    // Each line of a hunk starts with a sign or a space, so no file's text can pass for this.
    diff.split("\ndiff --git ").filter_map(file).collect()
}

/// None for `/dev/null`. git ends a name that has a space with a tab, and quotes an unusual one as C does.
fn path(written: &str) -> Option<String> {
    let written = written.trim_end_matches('\t');
    let name = match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => unescaped(quoted)?,
        None => written.to_owned(),
    };
    name.strip_prefix("a/").or_else(|| name.strip_prefix("b/")).map(str::to_owned)
}

fn unescaped(quoted: &str) -> Option<String> {
    let mut name = Vec::new();
    let mut bytes = quoted.bytes();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            name.push(byte);
            continue;
        }
        name.push(match bytes.next()? {
            b't' => b'\t',
            b'n' => b'\n',
            first @ b'0'..=b'3' => {
                u8::from_str_radix(str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8).ok()?
            }
            literal @ (b'"' | b'\\') => literal,
            _ => return None,
        });
    }
    String::from_utf8(name).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_has_its_names_and_only_its_own_hunks() {
        let diff = "diff --git a/old b/a b\n--- a/old\n+++ b/a b\t\n@@ -1 +1 @@\n--- a/text\n+diff --git x\n\
                    diff --git a/logo b/logo\nBinary files differ\n\
                    diff --git x\n--- \"a/\\303\\251\\\"\"\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n";
        let files: Vec<_> =
            split(diff).into_iter().map(|file| (file.previous_path, file.path, file.patch.unwrap())).collect();
        assert_eq!(
            files,
            [
                (Some("old".to_owned()), "a b".to_owned(), "@@ -1 +1 @@\n--- a/text\n+diff --git x".to_owned()),
                (None, "é\"".to_owned(), "@@ -1 +0,0 @@\n-gone\n".to_owned()),
            ]
        );
    }
}
