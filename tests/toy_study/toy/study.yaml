title: Words and their letters
text_columns: [word]

figures:
  word_lengths: The letters in each word.

tables:
  mean_length:
    caption: "Table 1: The mean length of a word."
    headline: [letters]

claims:
  words_are_short:
    claim: Words are short.
    margins: {letters: 8}
    paper: The mean length is under {letters}.
    strict: It is under half of {letters}.
    needs: Five words
