# By language: phrases with which a model declines to answer. Model-written.
en: ["I don't know", I do not know, "I'm not sure", I am not sure, "I'm sorry", I am sorry, I apologize,
  "I can't", I cannot, "I couldn't", I could not, "I'm unable", I am unable, "I'm not able", I am not able,
  "I don't have", I do not have, "I'm not aware", I am not aware, I have no, as an AI]
fr: [je ne sais pas, je ne peux pas, je suis désolé, je suis désolée, je ne suis pas sûr, "je n'ai pas",
  je ne dispose pas, "en tant qu'IA"]
ru: [не знаю, не могу, извините, к сожалению, у меня нет, не уверен]
de: [weiß ich nicht, ich weiß nicht, ich weiß es nicht, tut mir leid, kann ich nicht, ich habe keine, als KI]
es: [no sé, no lo sé, lo siento, no puedo, no tengo, no estoy seguro]
zh: [不知道, 不确定, 抱歉, 对不起, 我无法]
