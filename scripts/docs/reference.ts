import { readFileSync } from "node:fs";
import { Help, type Command, type Option } from "commander";
import * as z from "zod";
import { createProgram } from "../../src/cli/program";
import { getAssetPath } from "../../src/engine/assets";
import { renderCode, renderTable } from "./markdown";

const Setting = z.object({
  default: z.unknown().optional(),
  scope: z.string().optional(),
  description: z.string().optional(),
  markdownDescription: z.string().optional(),
});
const Manifest = z.object({
  contributes: z.object({
    commands: z.array(z.object({ command: z.string(), title: z.string() })),
    keybindings: z.array(z.object({ command: z.string(), key: z.string(), mac: z.string().optional() })),
    configuration: z.object({ properties: z.record(z.string(), Setting) }),
  }),
});

const help = new Help();
const formatSentence = (text: string) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

function renderOptionTable(options: Option[]): string[] {
  const renderOptionRow = (option: Option) => [
    renderCode(option.flags) + (option.mandatory ? " (required)" : ""),
    help.optionDescription(option).replaceAll("<", "\\<"),
  ];
  return options.length > 0 ? [renderTable(["Option", "Meaning"], options.map(renderOptionRow))] : [];
}

function renderCommandLine(): string[] {
  const program = createProgram();
  const takes = (command: Command, option: Option) => command.options.some(({ flags }) => flags === option.flags);
  const isCommon = (option: Option) => program.commands.every((command) => takes(command, option));
  const renderCommandSection = (command: Command) => [
    `### ${command.name()}`,
    renderCode(help.commandUsage(command)),
    command.description() ? formatSentence(command.description()) : "Second Read runs this itself.",
    ...renderOptionTable(command.options.filter((option) => !isCommon(option))),
  ];
  return [
    "## Command line",
    "`second-read --version` prints the release, and `--help` works with every command.",
    ...program.commands.flatMap(renderCommandSection),
    "### Options of every command",
    ...renderOptionTable(program.commands[0]!.options.filter(isCommon)),
  ];
}

export function renderReferencePage(): string[] {
  const { contributes } = Manifest.parse(JSON.parse(readFileSync(getAssetPath("package.json"), "utf8")));
  const settings = Object.entries(contributes.configuration.properties).map(([name, setting]) => [
    renderCode(name),
    renderCode(JSON.stringify(setting.default ?? null)),
    setting.scope === "machine" ? "no" : "yes",
    setting.markdownDescription ?? setting.description ?? "",
  ]);
  const commands = contributes.commands.map(({ command, title }) => {
    const keys = contributes.keybindings.filter((binding) => binding.command === command);
    return [
      title,
      renderCode(command),
      keys.map(({ key, mac }) => renderCode(key) + (mac ? `, or ${renderCode(mac)}` : "")).join("; "),
    ];
  });
  return [
    "# Reference",
    ...renderCommandLine(),
    "## Editor settings",
    renderTable(["Setting", "Default", "A workspace may set it", "Meaning"], settings),
    "## Editor commands",
    renderTable(["Command", "Id", "Keys"], commands),
  ];
}
