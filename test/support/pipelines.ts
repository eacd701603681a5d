/** Two pipelines and their prompts as a user would write them, by path in the workspace. Their replies are short. */
export const USER_PIPELINE_FILES = {
  "prompts/pipelines/second-look.pipeline.yaml": `description: Describes the image, corrects the description, then votes
stages:
  describe: { prompt: brief }
  critique: { prompt: correct, inputs: { draft: describe } }
  diagnose: { prompt: diagnose, inputs: { description: critique }, output: prediction }
`,
  "prompts/pipelines/panel.pipeline.yaml": `description: Merges all descriptions, then votes once
stages:
  describe: { prompt: brief }
  merge: { prompt: merge, inputs: { reports: { all: describe } } }
  diagnose: { prompt: diagnose, inputs: { description: merge }, output: prediction }
`,
  "prompts/brief.prompt": `---
config: { temperature: 0.7, maxOutputTokens: 24 }
---
{{media url=image}}
Describe this medical image in one sentence.
`,
  "prompts/correct.prompt": `---
config: { temperature: 0, maxOutputTokens: 24 }
---
Correct this description of a chest X-ray, in one sentence: {{draft}}
`,
  "prompts/merge.prompt": `---
config: { temperature: 0, maxOutputTokens: 24 }
---
Merge these descriptions of a chest X-ray into one sentence: {{reports}}
`,
};
