//! A program's arguments, sorted into options and operands as `getopt_long` would.

/// Options and operands. Options are named without dashes, in lists such as `"r R recursive"`.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    /// All that is neither an option nor an option's value.
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// Reads options wherever they stand. Those in `valued` take a value.
    pub fn parse(mut args: &'a [String], valued: &str) -> Self {
        let mut parsed = Self::default();
        while let [first, rest @ ..] = args {
            if first == "--" {
                parsed.operands.extend(rest.iter().map(String::as_str));
                break;
            }
            args = parsed.take_option(first, rest, valued).unwrap_or_else(|| {
                parsed.operands.push(first);
                rest
            });
        }
        parsed
    }

    /// Reads options up to the first operand, and returns the arguments from there on.
    pub fn parse_leading(mut args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut parsed = Self::default();
        while let [first, rest @ ..] = args {
            if first == "--" {
                return (parsed, rest);
            }
            let Some(rest) = parsed.take_option(first, rest, valued) else { break };
            args = rest;
        }
        (parsed, args)
    }

    /// Whether one of these options is there. A long one may be cut short, as in `--recur`.
    pub fn has(&self, names: &str) -> bool {
        let is_named =
            |given: &str| names.split(' ').any(|name| name == given || given.len() > 2 && name.starts_with(given));
        self.options.iter().any(|(given, _)| is_named(given))
    }

    /// The values of these options, in order.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(|(given, _)| is_listed(names, given)).filter_map(|(_, value)| *value)
    }

    /// The first value of one of these options.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next()
    }

    /// Takes `word` if it is an option or a run of short ones, and returns what is left of `rest`.
    fn take_option(&mut self, word: &'a str, rest: &'a [String], valued: &str) -> Option<&'a [String]> {
        let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty())?;
        let (name, attached) = if let Some(long) = letters.strip_prefix('-') {
            long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)))
        } else {
            let mut letters = letters;
            loop {
                let (letter, after) = letters.split_at(letters.ceil_char_boundary(1));
                if after.is_empty() || is_listed(valued, letter) {
                    break (letter, Some(after).filter(|after| !after.is_empty()));
                }
                self.options.push((letter, None));
                letters = after;
            }
        };
        let (value, rest) = match rest {
            [next, rest @ ..] if attached.is_none() && is_listed(valued, name) => (Some(next.as_str()), rest),
            _ => (attached, rest),
        };
        self.options.push((name, value));
        Some(rest)
    }
}

fn is_listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
