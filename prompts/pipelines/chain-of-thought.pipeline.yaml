description: Reasons step by step and votes, in one call
stages:
  answer: { prompt: chain-of-thought, armKey: prompt, output: prediction }
  diagnose:
    prompt: diagnose.conclude
    armKey: conclude
    optional: true
    when: { stage: answer, equals: unreadable }
    inputs: { description: answer }
    output: prediction
