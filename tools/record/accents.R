# Writes inst/unicode/accents.txt, which says how each letter is spelt with combining marks. Run it from the root of
# the repository. It needs stringi.

codes <- c(0xc0:0xd7ff, 0xe000:0x1ffff)
characters <- intToUtf8(codes, multiple = TRUE)
spellings <- stringi::stri_trans_nfd(characters)
# Capitals are replaced by small letters first.
is_listed <- stringi::stri_detect_regex(characters, "[\\p{Ll}\\p{Lo}\\p{M}]") &
  stringi::stri_detect_regex(spellings, "^[\\p{L}\\p{M}]\\p{M}+$")
as_numbers <- function(text) paste(sprintf("%X", utf8ToInt(text)), collapse = " ")
writeLines(c(
  "# Each line has the code point of a character, and then those of its canonical decomposition in Unicode.",
  vapply(paste0(characters, spellings)[is_listed], as_numbers, "")
), "inst/unicode/accents.txt")
