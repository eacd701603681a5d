description: MedCoT's last stage alone, with no rationale or with an imported one
stages:
  final: { prompt: medcot.final, inputs: { rationale: [], caption: [] }, output: prediction }
