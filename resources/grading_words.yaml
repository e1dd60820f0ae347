# The few words that grading needs and no library lists. Model-written.
choice_markers: ["A)", "B)", "C)", "D)", "(A)", "(B)", "(C)", "(D)", "A.", "B.", "C.", "D.",
  "A:", "B:", "C:", "D:", "a)", "b)", "c)", "d)", "(a)", "(b)", "(c)", "(d)", "a.", "b.", "c.", "d.",
  "1)", "2)", "3)", "4)", "(1)", "(2)", "(3)", "(4)"]

# `but` ends the reach of a negation. `who` asks for a person, and `where` for a place.
languages:
  en:
    negations: ["no", not, never, neither, nor, cannot, "can't", "isn't", "wasn't", "aren't",
      "weren't", "don't", "doesn't", "didn't", "won't", "wouldn't", "couldn't", "hasn't", "haven't",
      rather than, instead of]
    but: [but, until, only, just, except, because, other]
    who: [who, whom, whose]
    where: [where]
  fr:
    negations: [pas, non, ni, jamais, aucun, aucune]
    but: [mais, seulement, sauf]
    who: [qui]
    where: [où]
  ru:
    negations: [не, нет, ни]
    but: [а, но, только, кроме]
    who: [кто, кем, кого, кому]
    where: [где, куда, откуда]
  uk: {negations: [не, ні], but: [а, але, лише], who: [хто], where: [де]}
  pl: {negations: [nie, ani], but: [ale, lecz, tylko], who: [kto], where: [gdzie]}
  de: {negations: [nicht, nie, weder, kein, keine], but: [sondern, aber, nur], who: [wer], where: [wo]}
  nl: {negations: [niet, nooit, geen, noch], but: [maar, alleen], who: [wie], where: [waar]}
  es: {negations: ["no", ni, nunca], but: [sino, pero, solo], who: [quién], where: [dónde]}
  pt: {negations: [não, nem, nunca], but: [mas, só], who: [quem], where: [onde]}
  it: {negations: [non, né, mai], but: [ma, solo], who: [chi], where: [dove]}
  zh: {negations: [不是, 不在, 并非], but: [而]}
