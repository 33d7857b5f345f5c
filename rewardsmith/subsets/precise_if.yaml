# How each constraint is put to a model, and the arguments that are drawn for it.
# `topic` stands for a word of the prompt itself.
punctuation:no_comma:
  wording: Your answer must not contain a single comma.
keywords:existence:
  wording: Use the word "{keywords[0]}" somewhere in your answer.
  keywords: [[example], [because], [however], [simple], [important], [different], [often], [together]]
keywords:forbidden_words:
  wording: Keep the word "{forbidden_words[0]}" out of your answer entirely.
  forbidden_words: [[and], [the], [that], [with], [of], [to], [is]]
keywords:frequency:
  wording: The word "{keyword}" has to appear {relation} {frequency} times in your answer.
  keyword: topic
  relation: [at least]
  frequency: [2, 3]
keywords:letter_frequency:
  wording: The letter "{letter}" has to appear {let_relation} {let_frequency} times in your answer.
  letter: [b, k, v, w]
  let_relation: [less than]
  let_frequency: [2, 3]
length_constraints:number_words:
  wording: Keep your answer to {relation} {num_words} words.
  relation: [less than]
  num_words: [30, 40, 50]
length_constraints:number_sentences:
  wording: Keep your answer to {relation} {num_sentences} sentences.
  relation: [less than]
  num_sentences: [3, 4]
detectable_format:number_bullet_lists:
  wording: Give exactly {num_bullets} bullet points, each on a line that starts with "- ".
  num_bullets: [2, 3, 4, 5]
detectable_format:title:
  wording: Give your answer a title between double angle brackets, as in <<A Title>>.
detectable_content:postscript:
  wording: After your answer, add a note that begins with "{postscript_marker}".
  postscript_marker: [P.S.]
startend:end_checker:
  wording: The very last words of your answer must be "{end_phrase}"
  end_phrase: [That is all for now., I hope this helps., Over to you.]
startend:quotation:
  wording: Put a double quotation mark at the very start and at the very end of your answer.
