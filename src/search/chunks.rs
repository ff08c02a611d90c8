//! Splits Markdown into chunks, at headings and then at the highest-priority separator within the size limit.

use std::ops::Range;

const MAX_CHUNK_BYTES: usize = 1200;
const HEADER_SEARCH_LINE_COUNT: usize = 20;
const SEPARATORS: [&str; 7] = ["\n\n", ".\n", "。\n", "\n", "。", ". ", " "];

#[derive(Debug, Default, PartialEq)]
pub struct TextChunk<'a> {
    /// The nearest heading above it, if any.
    pub heading: &'a str,
    /// The header row of the table in whose body it starts, if any.
    pub table_header: &'a str,
    pub text: &'a str,
    /// The words that are hyphenated across lines, rejoined. `text` retains the hyphen, which may be part of the word.
    pub hyphenated_words: String,
}

/// The concatenated chunk texts equal `markdown`.
pub fn split_into_chunks(markdown: &str) -> Vec<TextChunk<'_>> {
    let mut chunks = Vec::new();
    let (mut start, mut end, mut heading) = (0, 0, "");
    let (mut is_in_code_block, mut has_body) = (false, false);
    for line in markdown.split_inclusive('\n') {
        is_in_code_block ^= line.starts_with("```");
        match line.strip_prefix('#').and_then(|line| line.trim_start_matches('#').strip_prefix(' ')) {
            Some(title) if !is_in_code_block => {
                if has_body {
                    split_section(heading, &markdown[start..end], &mut chunks);
                    (start, has_body) = (end, false);
                }
                heading = title.trim();
            }
            _ => has_body |= !line.trim().is_empty(),
        }
        end += line.len();
    }
    split_section(heading, &markdown[start..], &mut chunks);
    let (mut offset, mut tables) = (0, find_tables(markdown).into_iter().peekable());
    for chunk in &mut chunks {
        while tables.next_if(|(range, _)| range.end <= offset).is_some() {}
        chunk.table_header = tables.peek().filter(|(range, _)| range.start < offset).map_or("", |(_, header)| header);
        chunk.hyphenated_words = join_hyphenated_words(markdown, offset..offset + chunk.text.len());
        offset += chunk.text.len();
    }
    chunks
}

/// The byte range and the header row of each table.
fn find_tables(markdown: &str) -> Vec<(Range<usize>, &str)> {
    let (mut ranges, mut offset) = (Vec::<Range<usize>>::new(), 0);
    for line in markdown.split_inclusive('\n') {
        match ranges.last_mut() {
            _ if !line.starts_with('|') => {}
            Some(range) if range.end == offset => range.end += line.len(),
            _ => ranges.push(offset..offset + line.len()),
        }
        offset += line.len();
    }
    let count_cells = |row: &str| row.split('|').filter(|cell| !cell.trim_matches([' ', '-', ':']).is_empty()).count();
    ranges.into_iter().map(|range| (range.clone(), find_header(markdown[range].lines(), &count_cells))).collect()
}

/// Returns the words that are hyphenated at a line end within `range`, rejoined and separated by spaces.
fn join_hyphenated_words(text: &str, range: Range<usize>) -> String {
    let mut words = String::new();
    for (index, _) in text[range.clone()].match_indices('\n') {
        let (line, next_line) = (&text[..range.start + index], &text[range.start + index + 1..]);
        let Some(line) = line.trim_end_matches(' ').strip_suffix(['-', '\u{ad}', '\u{2010}']) else { continue };
        let is_separator = |character: char| !character.is_alphabetic();
        let start = line.rsplit(is_separator).next().unwrap_or_default();
        let end = next_line.trim_start_matches(' ').split(is_separator).next().unwrap_or_default();
        if !start.is_empty() && !end.is_empty() {
            words.extend([start, end, " "]);
        }
    }
    words
}

/// Returns the first row with more than half the maximum cell count, which skips titles and comments.
pub fn find_csv_header(csv: &str) -> &str {
    let count_cells = |line: &str| {
        let unquoted = line.split('"').step_by(2).collect::<Vec<_>>().join("_");
        unquoted.split([',', ';', '\t']).filter(|cell| !cell.trim().is_empty()).count()
    };
    find_header(csv.lines().filter(|line| !line.starts_with("# ")), &count_cells)
}

fn find_header<'a>(rows: impl Iterator<Item = &'a str>, count_cells: &dyn Fn(&str) -> usize) -> &'a str {
    let rows: Vec<_> = rows.take(HEADER_SEARCH_LINE_COUNT).map(|row| (row, count_cells(row))).collect();
    let max_count = rows.iter().map(|&(_, count)| count).max().unwrap_or(0);
    rows.into_iter().find(|&(_, count)| 2 * count > max_count).unwrap_or_default().0
}

fn split_section<'a>(heading: &'a str, mut section: &'a str, chunks: &mut Vec<TextChunk<'a>>) {
    while !section.is_empty() {
        let mut end = section.floor_char_boundary(MAX_CHUNK_BYTES);
        if end < section.len() {
            let find_separator_end =
                |separator: &&str| section[..end].rfind(separator).map(|offset| offset + separator.len());
            end = SEPARATORS
                .iter()
                .filter_map(find_separator_end)
                .find(|&offset| offset > MAX_CHUNK_BYTES / 3)
                .unwrap_or(end);
        }
        chunks.push(TextChunk { heading, text: &section[..end], ..TextChunk::default() });
        section = &section[end..];
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_CHUNK_BYTES, find_csv_header, split_into_chunks};

    #[test]
    fn a_heading_starts_a_chunk_unless_it_is_code() {
        let chunks = split_into_chunks("intro\n# A\n\n## B\nb\n```\n# no\n```\n#tag\n# C\nc");
        let chunks: Vec<_> = chunks.iter().map(|chunk| (chunk.heading, chunk.text)).collect();
        assert_eq!(chunks, [("", "intro\n"), ("B", "# A\n\n## B\nb\n```\n# no\n```\n#tag\n"), ("C", "# C\nc")]);
    }

    #[test]
    fn csv_header_is_found_after_preamble_lines() {
        for preamble in ["", "sep=,\n", "Report,,\n,,\n", "# Exported, by, me\n", "\"Sales, May, 2026\"\n\n"] {
            assert_eq!(find_csv_header(&format!("{preamble}item,price,date\n\"a,b,c,d,e\",1,2")), "item,price,date");
        }
        assert_eq!(find_csv_header("item;price\ntea;3,5"), "item;price");
    }

    #[test]
    fn a_chunk_within_a_table_has_its_header_row() {
        let create_table = |header: &str| format!("{header}\n| --- | --- |\n{}", "| gasket | 12 |\n".repeat(200));
        let (first, second) = (create_table("| Part | Stock |"), create_table("| Title | |\n| Item | Price |"));
        let text = format!("{first}\n{}\n\n{second}", "Prose. ".repeat(400));
        let mut headers: Vec<_> = split_into_chunks(&text).iter().map(|chunk| chunk.table_header).collect();
        headers.dedup();
        assert_eq!(headers, ["", "| Part | Stock |", "", "| Item | Price |"]);
    }

    #[test]
    fn hyphenated_word_is_joined_across_lines_and_chunks() {
        assert_eq!(
            split_into_chunks("inter-\nnational Ge\u{ad}\n bäude, 3-\n4, a -\nb")[0].hyphenated_words,
            "international Gebäude "
        );
        let text = format!("{}inter-\nnational{}", "a".repeat(900) + " ", " b".repeat(400));
        let chunks = split_into_chunks(&text);
        assert!(chunks[0].text.ends_with("inter-\n"));
        assert_eq!(chunks[0].hyphenated_words, "international ");
    }

    #[test]
    fn long_text_splits_losslessly_at_separators() {
        for (unit, separator) in [("One two three. ", ". "), ("这是一句话。", "。"), ("a,b. c,d\n", "\n"), ("😀", "😀")]
        {
            let text = unit.repeat(1000);
            let chunks = split_into_chunks(&text);
            assert!(chunks.iter().all(|chunk| chunk.text.len() <= MAX_CHUNK_BYTES && chunk.text.ends_with(separator)));
            assert_eq!(chunks.iter().map(|chunk| chunk.text).collect::<String>(), text);
        }
    }
}
