from answerlens.framework.checks import Check, Test


def words_are_short(evidence, strict, letters):
    row, most = evidence.row("mean_length"), letters / 2 if strict else letters
    return Test([Check.of("the mean length", row, "letters", ".1f", below=most)])
