import os from "node:os";

/**
 * The runner inherits the server's whole environment. These variables change replies under an unchanged call key,
 * write prompts to disk, or evict a second model.
 */
const EXCLUDED =
  /^(LLAMA_.*|MTMD_.*|OLLAMA_(FLASH_ATTENTION|GO_TEMPLATE|KV_CACHE_.*|MAX_LOADED_MODELS|MAX_QUEUE|MULTIUSER_CACHE|NEW_ENGINE))$/i;

const REQUIRED = {
  // Without this, starting deletes unreferenced files, such as another server's unfinished download.
  OLLAMA_NOPRUNE: "1",
  OLLAMA_NO_CLOUD: "1",
  // These two would write prompts and images to logs.
  OLLAMA_DEBUG: "0",
  OLLAMA_DEBUG_LOG_REQUESTS: "0",
  // MLX would keep conversations on disk, and OLLAMA_NOPRUNE disables their clean-up.
  OLLAMA_KV_CACHE_DISK_SIZE: "0",
  // llama-server also reads every LLAMA_ARG_* setting from llama.cpp/config.ini under this directory.
  XDG_CONFIG_HOME: os.devNull,
};

/** The environment of a private server: the `inherited` variables that are safe, and `settings`. */
export function createServerEnvironment(inherited: NodeJS.ProcessEnv, settings: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const allowed = Object.entries(inherited).filter(([name]) => !EXCLUDED.test(name));
  return { ...Object.fromEntries(allowed), ...settings, ...REQUIRED };
}
