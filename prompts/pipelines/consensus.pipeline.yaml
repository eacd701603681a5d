description: Describes the image N times, then gives one verdict on all descriptions
stages:
  describe: { prompt: describe }
  decide: { prompt: consensus, inputs: { descriptions: { all: describe } }, output: prediction }
