import { parseOptions } from "../core/errors";
import { Settings } from "../core/settings";
import { toAbsolutePath } from "./files/paths";
import { Renderer } from "./images/renderer";
import { Library } from "./prompts/library";
import { Servers } from "./providers/servers";
import { Scheduler } from "./scheduler/scheduler";
import type { SpecialistProcess } from "./specialist/process";
import { CallCache } from "./store/call-cache";
import { Identities } from "./store/identities";
import { ImageCache } from "./store/images";
import { Specialists } from "./store/specialists";
import { Store } from "./store/store";

export interface EngineOptions extends Partial<Settings> {
  /** Holds `prompts/` and the store. By default, the current directory. */
  workspaceDirectory?: string;
  /** In place of fixed settings. It is called at each use, so a change applies to the next run. */
  getSettings?: () => Settings;
  /** Where `prompts/` is, if not in the workspace. */
  libraryDirectory?: string;
  onLog?: (line: string) => void;
  /** For what the user should hear of while a run goes on, such as a server that is lost. */
  onWarning?: (line: string) => void;
}

/** What the runs in one workspace share. Making one starts nothing and touches no file. */
export class Services {
  readonly workspaceDirectory: string;
  readonly store: Store;
  readonly library: Library;
  readonly renderer = new Renderer();
  readonly images: ImageCache;
  readonly identities: Identities;
  readonly callCache: CallCache;
  readonly scheduler: Scheduler;
  readonly servers: Servers;
  readonly specialists: Specialists;
  readonly warn: (line: string) => void;
  private readonly log: (line: string) => void;
  private readonly getSettings: () => Settings;
  private specialistProcess?: Promise<SpecialistProcess>;

  constructor({
    workspaceDirectory = ".",
    libraryDirectory,
    getSettings,
    onLog = () => {},
    onWarning = onLog,
    ...given
  }: EngineOptions) {
    const settings = parseOptions(Settings, given);
    this.getSettings = getSettings ?? (() => settings);
    this.log = onLog;
    this.warn = onWarning;
    this.workspaceDirectory = toAbsolutePath(workspaceDirectory);
    this.store = new Store(this.workspaceDirectory);
    this.library = new Library(libraryDirectory ?? this.workspaceDirectory);
    this.images = new ImageCache(this.store, this.renderer);
    this.identities = new Identities(this.store, this.renderer, this.images);
    this.callCache = new CallCache(this.store);
    this.specialists = new Specialists(this.store);
    this.scheduler = new Scheduler(onLog, onWarning);
    this.servers = new Servers(this.getSettings, this.scheduler, onLog, onWarning);
  }

  get settings(): Settings {
    return this.getSettings();
  }

  /** The child process in which specialists train and answer. */
  getSpecialistProcess(): Promise<SpecialistProcess> {
    return (this.specialistProcess ??= import("./specialist").then(
      ({ SpecialistProcess }) => new SpecialistProcess(this.log),
    ));
  }

  /** Stops the servers, threads and processes that this engine started. */
  async dispose(): Promise<void> {
    await Promise.all([
      this.servers.stop(),
      this.renderer.dispose(),
      this.specialistProcess?.then((child) => child.dispose()),
    ]);
  }
}
