//! Digits, marks and words, taken from the front of a text.

/// What is left to read. A method that gives `None` may have moved it, unless it goes through `attempt`.
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = Cursor(self.0);
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    pub fn digits(&mut self, fewest: usize, most: usize) -> Option<i32> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        (count >= fewest).then(|| {
            self.0 = rest;
            digits.bytes().fold(0, |number, digit| number * 10 + i32::from(digit - b'0'))
        })
    }

    /// As `digits`, with no further digit after them.
    pub fn whole_number(&mut self, fewest: usize, most: usize) -> Option<i32> {
        self.digits(fewest, most).filter(|_| !self.0.starts_with(|c: char| c.is_ascii_digit()))
    }

    pub fn one_of(&mut self, marks: &str) -> Option<char> {
        let mark = self.0.chars().next().filter(|&c| marks.contains(c))?;
        self.0 = &self.0[mark.len_utf8()..];
        Some(mark)
    }

    /// Passes over spaces and these marks.
    pub fn skip(&mut self, marks: &str) {
        self.0 = self.0.trim_start_matches(|c: char| c.is_whitespace() || marks.contains(c));
    }

    /// The index of the word that comes next.
    pub fn word_among(&mut self, words: &[&str]) -> Option<usize> {
        let comes =
            |word: &&str| self.0.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        let index = words.iter().position(comes)?;
        self.0 = &self.0[words[index].len()..];
        Some(index)
    }

    /// The number, from 1, of the name that comes next in full or cut short.
    pub fn name_among(&mut self, names: &[&str]) -> Option<i32> {
        let (word, rest): (&'a str, _) =
            self.0.split_at(self.0.bytes().take_while(u8::is_ascii_alphabetic).count());
        let begins =
            |name: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let (number, _) = (1..).zip(names).find(|(_, name)| word.len() >= 3 && begins(name))?;
        self.0 = rest;
        self.skip(",.-/");
        Some(number)
    }
}
