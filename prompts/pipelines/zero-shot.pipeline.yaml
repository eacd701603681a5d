description: Votes on the image in one call
stages:
  answer: { prompt: zero-shot, armKey: prompt, output: prediction }
  diagnose:
    prompt: diagnose.conclude
    armKey: conclude
    optional: true
    when: { stage: answer, equals: unreadable }
    inputs: { description: answer }
    output: prediction
