# What the core needs to know of Unicode in order to split text into words; see its `Alphabet`. Classes and cases
# come from PCRE, since tolower() and R's own classes of characters depend on the locale.

# Scripts that put no spaces between their words. Korean does, but joins its endings to them.
syllabic_scripts <- "\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Hangul}\\p{Yi}"
unspaced_alphabets <- "\\p{Thai}\\p{Lao}\\p{Khmer}\\p{Myanmar}"

# By the number of each role but that of a gap. A later pattern overrules an earlier one. Symbols, which include emoji,
# count as words, and so do exclamation and question marks.
role_patterns <- c(
  letter = "[\\p{L}\\p{N}]",
  alone = sprintf("(?=\\p{L})[%s%s\u30fc]|[\\p{S}!?\uff01\uff1f]", syllabic_scripts, unspaced_alphabets),
  mark = "\\p{M}"
)

# Small letters whose capitals do not lead back to them: the sharp s, the two Turkish forms of i, and Greek vowels,
# which lose their accents in capitals.
lost_in_capitals <- list(
  letters = c("\u00df", "\u0130", "\u0131", "\u03ac", "\u03ad", "\u03ae", "\u03af", "\u03cc", "\u03cd", "\u03ce"),
  spellings = c("ss", "i", "i", "\u03b1", "\u03b5", "\u03b7", "\u03b9", "\u03bf", "\u03c5", "\u03c9")
)

alphabet_cache <- new.env()

# It takes a moment to make, so that is done once, and only in a session that reads text.
text_alphabet <- function() alphabet_cache$alphabet <- alphabet_cache$alphabet %||% make_alphabet()

make_alphabet <- function() {
  codes <- c(1:0xd7ff, 0xe000:0x33fff) # the higher planes have no letters
  characters <- intToUtf8(codes, multiple = TRUE)
  roles <- integer(length(codes))
  for (role in seq_along(role_patterns)) roles[grepl(role_patterns[[role]], characters, perl = TRUE)] <- role
  changes <- which(diff(roles) != 0) + 1

  is_cased <- grepl("[\\p{Lu}\\p{Lt}\\p{Ll}]", characters, perl = TRUE)
  spellings <- split_accents(replace(characters, is_cased, fold_case(characters[is_cased])))
  is_respelt <- spellings != characters
  list(
    starts = c(0L, codes[changes]), roles = roles[c(1, changes)], capitals = codes[is_respelt],
    spellings = spellings[is_respelt]
  )
}

# Unicode can write an accented letter as one character, or as a letter and a combining mark. Words have the second
# form, so that the two match. Base R does not know those forms, so the package has a list of them.
split_accents <- function(characters) {
  lines <- readLines(system.file("unicode", "accents.txt", package = "histboost", mustWork = TRUE))[-1]
  codes <- lapply(strsplit(lines, " ", fixed = TRUE), strtoi, 16L)
  whole <- intToUtf8(vapply(codes, `[[`, 0L, 1), multiple = TRUE)
  split <- vapply(codes, function(own) intToUtf8(own[-1]), "")
  data.table::fcoalesce(split[match(characters, whole)], characters)
}

# Each of all the cased letters as the first small one that it matches without regard to case.
fold_case <- function(cased) {
  # The micro sign and the final sigma are to be spelt as mu and sigma, so those come first.
  smalls <- c("\u03bc", "\u03c3", grep("\\p{Ll}", cased, perl = TRUE, value = TRUE))
  all_smalls <- paste(smalls, collapse = "")
  places <- vapply(paste0("(?i)", cased), function(pattern) c(regexpr(pattern, all_smalls, perl = TRUE)), 0L)
  folded <- replace(cased, places > 0, smalls[places[places > 0]])
  data.table::fcoalesce(lost_in_capitals$spellings[match(folded, lost_in_capitals$letters)], folded)
}
