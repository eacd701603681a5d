description: MedCoT without the Follow-up Specialist
stages:
  initial: { prompt: medcot.initial, allowEmpty: true }
  final: { prompt: medcot.final, inputs: { rationale: initial, caption: [] }, output: prediction }
