description: Describes the image, checks that description against it, then votes
stages:
  describe: { prompt: describe }
  critique: { prompt: critique, inputs: { draft: describe } }
  diagnose: { prompt: diagnose, inputs: { description: critique }, output: prediction }
