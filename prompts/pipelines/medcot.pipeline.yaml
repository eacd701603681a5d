description: MedCoT. A rationale is written, judged and if need be rewritten, and the answer follows from it
stages:
  initial: { prompt: medcot.initial, allowEmpty: true }
  review:
    prompt: medcot.review
    inputs: { rationale: initial }
    output: { choices: [ineffective, effective] }
  rewrite:
    prompt: medcot.rewrite
    inputs: { rationale: initial }
    when: { stage: review, equals: ineffective }
    allowEmpty: true
  caption: { prompt: medcot.caption, allowEmpty: true }
  final:
    prompt: medcot.final
    inputs: { rationale: [initial, rewrite], caption: caption }
    output: prediction
