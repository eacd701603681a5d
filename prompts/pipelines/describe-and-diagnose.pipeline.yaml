description: Describes the image and votes, in one call
stages:
  answer: { prompt: describe-and-diagnose, armKey: prompt, output: prediction }
  diagnose:
    prompt: diagnose.conclude
    armKey: conclude
    optional: true
    when: { stage: answer, equals: unreadable }
    inputs: { description: answer }
    output: prediction
