//! The user of a file that names none. Files that differ only by a date or a part's number are one user's.

use std::path::Path;

use foldhash::{HashMap, HashSet};

const MONTHS: &str = "january february march april may june july august september october november december";
const PARTS: &[&str] = &["part", "chunk", "batch"];

/// The user of each file, from its path and the folder that was given for it, if one was.
pub(super) fn users(files: &[(&Path, Option<&Path>)]) -> Vec<String> {
    // What a file is called without its date, and the folders that tell it from others of that name.
    let keys: Vec<_> = files.iter().map(|(path, _)| (without_piece(&stem(path)), owner(path))).collect();
    let mut owners = HashMap::<&str, HashSet<&str>>::default();
    let mut groups = HashMap::<_, (usize, usize)>::default();
    for (index, key) in keys.iter().enumerate() {
        owners.entry(&key.0).or_default().insert(&key.1);
        groups.entry(key).or_insert((index, 0)).1 += 1;
    }
    let mut taken = HashMap::default();
    let user = |(key @ (name, owner), (path, folder)): (&(String, String), &(&Path, Option<&Path>))| {
        let (first, size) = groups[key];
        let folder_name = owner.rsplit('/').next().unwrap_or_default();
        let is_shared = owners[&**name].len() > 1;
        let user = match name.as_str() {
            "" if !folder_name.is_empty() && (folder.is_some() || is_shared) => folder_name.to_owned(),
            _ if is_shared && !folder_name.is_empty() => format!("{folder_name}/{name}"),
            "" => stem(files[first].0),
            _ if size == 1 => stem(path),
            _ => name.clone(),
        };
        if *taken.entry(user.clone()).or_insert(first) == first { user } else { format!("{owner}/{name}") }
    };
    keys.iter().zip(files).map(user).collect()
}

/// `flat-4` for `flat-4.csv` and `flat-4.csv.gz`.
pub(super) fn stem(path: &Path) -> String {
    let packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let name = if packed { &path.with_extension("") } else { path };
    name.file_stem().unwrap_or(name.as_os_str()).to_string_lossy().into()
}

/// The file's folders, but for those of partitions and dates.
fn owner(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut after_year = false;
    let names = path.parent().into_iter().flatten().map(|name| name.to_string_lossy());
    let kept = names.filter(|name| {
        after_year = is_year(name) || after_year && name.len() <= 2 && name.parse::<u8>().is_ok();
        !after_year && !name.contains('=') && !without_piece(name).is_empty()
    });
    kept.map(|name| stem(Path::new(&*name))).collect::<Vec<_>>().join("/")
}

/// `name` without the words that only say which piece of a log it is.
fn without_piece(name: &str) -> String {
    let is_mark = |c: char| !c.is_alphanumeric();
    let pieces: Vec<_> = name.split_inclusive(is_mark).collect();
    let word = |at: usize| pieces.get(at).map_or("", |piece| piece.trim_end_matches(is_mark)).to_lowercase();
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |word: &str| MONTHS.split(' ').any(|month| month == word || month[..3] == *word);
    // As Athena, pyarrow, Hive and DuckDB name their files.
    let is_generated = word(0).len() == 8 && word(1).len() == 6 && word(2).len() == 5 && is_number(&word(2))
        || word(0).len() == 32 && is_number(&word(1))
        || word(0).len() == 6 && word(0).starts_with("00") && is_number(&word(1))
        || word(0) == "data" && is_number(&word(1));
    let (mut kept, mut in_date) = (String::new(), false);
    for at in (0..pieces.len()).filter(|_| !is_generated) {
        let (word, next) = (word(at), word(at + 1));
        let part = PARTS.iter().find_map(|part| word.strip_prefix(part));
        if part.is_some_and(|rest| is_number(rest) || rest.is_empty() && is_number(&next)) {
            break;
        }
        let is_month_number = |word: &str| word.len() == 2 && ("01"..="12").contains(&word);
        in_date = is_month(&word)
            || is_year(&word) && (is_month_number(&next) || is_month(&next))
            || word.len() == 8 && is_number(&word) && is_year(&word[..4]) && is_month_number(&word[4..6])
            || in_date && (is_year(&word) || word.len() == 2 && is_number(&word));
        kept.push_str(if in_date { "" } else { pieces[at] });
    }
    kept.trim_end_matches(is_mark).to_owned()
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.parse().is_ok_and(|year: u16| (1990..2100).contains(&year))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_parts_are_one_user_and_other_names_are_several() {
        for (paths, folder, expected) in [
            ("/x/flat-2026-01.csv", None, "flat-2026-01"),
            ("/x/flat-2026-01.csv /x/flat-2026-02.csv.gz /x/diary.csv", None, "flat flat diary"),
            ("/x/january.csv /x/february.csv.gz", None, "january january"),
            ("/x/flat-2001.csv /x/flat-2002.csv /x/7.csv", None, "flat-2001 flat-2002 7"),
            ("/x/al/log.csv /x/bo/log.csv", None, "al/log bo/log"),
            ("/x/2025/12/log.csv /x/2026/01/log.csv", None, "log log"),
            ("/a/logs/day.csv /b/logs/day.csv", None, "logs/day b/logs/day"),
            ("/x/al.parquet /x/bo.parquet", Some("/x"), "al bo"),
            ("/x/al/part-0.csv /x/al/part-1.csv /x/bo/part-0.csv", Some("/x"), "al al bo"),
            (
                "/x/d=1/part-00000-1f-c000.snappy.parquet /x/d=2/data_0.parquet /x/000000_0",
                Some("/x"),
                "x x x",
            ),
            ("/x/20260105_101500_00012_ab3cd_1f /x/20260105_101500_00012_ab3cd_2e", Some("/x"), "x x"),
        ] {
            let files: Vec<_> =
                paths.split(' ').map(|path| (Path::new(path), folder.map(Path::new))).collect();
            assert_eq!(users(&files).join(" "), expected);
        }
    }
}
