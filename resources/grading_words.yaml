# The few words that grading needs and no library lists. Model-written.
choice_markers: ["A)", "B)", "C)", "D)", "(A)", "(B)", "(C)", "(D)", "A.", "B.", "C.", "D.",
  "A:", "B:", "C:", "D:", "a)", "b)", "c)", "d)", "(a)", "(b)", "(c)", "(d)", "a.", "b.", "c.", "d.",
  "1)", "2)", "3)", "4)", "(1)", "(2)", "(3)", "(4)"]

# `but` ends the reach of a negation. `who` asks for a person, and `where` for a place.
# After a `contrast`, a sentence with one of `corrections` may take back what it has named.
# `opposites` are the two ends of a comparison. `qualifiers` make another place of a place.
languages:
  en:
    negations: ["no", not, never, neither, nor, cannot, "can't", "isn't", "wasn't", "aren't",
      "weren't", "don't", "doesn't", "didn't", "won't", "wouldn't", "couldn't", "hasn't", "haven't",
      rather than, instead of]
    but: [but, until, only, just, except, because, other]
    who: [who, whom, whose]
    where: [where]
    contrast: [but, however]
    corrections: [actually, really, fact, reality, think, thought, believe, assume]
    opposites:
      - [more most, less least fewer fewest]
      - [larger bigger greater longer taller higher wider deeper heavier, smaller shorter lower narrower shallower lighter]
      - [first earlier before older, last later after younger newer]
      - [faster, slower]
      - [hotter warmer, colder cooler]
      - [closer nearer, farther further]
  fr:
    negations: [pas, non, ni, jamais, aucun, aucune]
    but: [mais, seulement, sauf]
    who: [qui]
    where: [où]
    contrast: [mais, pourtant]
    corrections: [fait, réalité, penser, croire]
    opposites:
      - [plus, moins]
      - [grand long haut lourd, petit court bas léger]
      - [premier avant ancien vieux âgé, dernier après récent jeune]
  ru:
    negations: [не, нет, ни]
    but: [а, но, только, кроме]
    who: [кто, кем, кого, кому]
    where: [где, куда, откуда]
    contrast: [но, однако]
    corrections: [самом, деле, действительности, думать, считать]
    opposites:
      - [больше длиннее выше глубже тяжелее, меньше короче ниже мельче легче]
      - [раньше старше, позже младше моложе]
    qualifiers: [нижний, верхний, старый, малый]
  uk: {negations: [не, ні], but: [а, але, лише], who: [хто], where: [де]}
  pl: {negations: [nie, ani], but: [ale, lecz, tylko], who: [kto], where: [gdzie]}
  de: {negations: [nicht, nie, weder, kein, keine], but: [sondern, aber, nur], who: [wer], where: [wo]}
  nl: {negations: [niet, nooit, geen, noch], but: [maar, alleen], who: [wie], where: [waar]}
  es: {negations: ["no", ni, nunca], but: [sino, pero, solo], who: [quién], where: [dónde]}
  pt: {negations: [não, nem, nunca], but: [mas, só], who: [quem], where: [onde]}
  it: {negations: [non, né, mai], but: [ma, solo], who: [chi], where: [dove]}
  zh: {negations: [不是, 不在, 并非], but: [而]}
