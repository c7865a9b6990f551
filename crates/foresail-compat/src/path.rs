/// The shortest path that names the same place, as Go's `path.Clean` gives it.
pub fn clean_path(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if is_rooted || names.last().is_some_and(|&last| last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    let start = if is_rooted {
        "/"
    } else if names.is_empty() {
        "."
    } else {
        ""
    };
    start.to_owned() + &names.join("/")
}
