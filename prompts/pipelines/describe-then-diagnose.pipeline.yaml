description: Describes the image, then votes on the description alone
stages:
  describe: { prompt: describe }
  diagnose: { prompt: diagnose, inputs: { description: describe }, output: prediction }
  verify: { prompt: verify, optional: true, inputs: { description: describe }, output: weight }
