# By language: phrases that make a wrong answer "uncertain" in recall's Table 1. Model-written.
en: [unknown, unclear, uncertain, not known, not yet known, not clear, not sure, not specified,
  not mentioned, not available, not possible, not certain, "don't know", do not know, hard to say,
  difficult to, impossible to, no information, a mystery, depends]
fr: [inconnu, inconnue, incertain, incertaine, pas connu, pas connue, pas clair, pas claire, pas sûr,
  pas précisé, ne sais pas, ne sait pas, difficile à, difficile de, impossible de, aucune information,
  un mystère, dépend]
ru: [неизвестно, неизвестен, неизвестна, неизвестны, неясно, не известно, не ясно, не знаю, не уверен,
  не указано, трудно сказать, сложно сказать, нет данных, нет информации, загадка, загадкой, зависит]
de: [unbekannt, unklar, ungewiss, nicht bekannt, nicht klar, nicht sicher, weiß nicht, schwer zu sagen,
  keine Angaben, ein Rätsel]
es: [desconocido, desconocida, incierto, incierta, se desconoce, no se sabe, no sé, no está claro,
  difícil de, un misterio, depende]
zh: [未知, 不详, 不清楚, 不知道, 不确定, 很难说]
