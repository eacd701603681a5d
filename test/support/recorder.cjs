// Loaded with --require, it logs each connection, name look-up, datagram and program of a process, of its workers
// and of its Node children. All but a test's own loopback servers are also refused, so a test that fails sends nothing.
const load = module.require.bind(module);
const { ChildProcess } = load("node:child_process");
const dns = load("node:dns");
const { appendFileSync } = load("node:fs");
const threads = load("node:worker_threads");

const log = process.env.RECORDER_LOG;
const script = process.argv[1] ?? "";

function note(kind, target) {
  appendFileSync(log, `${JSON.stringify({ kind, target, script })}\n`);
  if (kind !== "program" && !/^127\.0\.0\.1:(?!11434$)/.test(target))
    throw new Error(`The recorder refused ${target}.`);
}

function before(owner, name, look) {
  const original = owner[name];
  owner[name] = function (...args) {
    look(...args);
    return original.apply(this, args);
  };
}

// npm needs its registry. The install scripts that it starts are recorded.
if (!/[\\/]npm(-cli\.js)?$/.test(script)) {
  before(load("node:net").Socket.prototype, "connect", (...args) => {
    const [first, host] = args.flat();
    const options = typeof first === "object" ? first : { port: first, host };
    // A pipe stays on this machine.
    if (Number(options.port)) note("connect", `${options.host}:${options.port}`);
  });
  before(load("node:dgram").Socket.prototype, "bind", () => note("datagram", "UDP"));
  for (const owner of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype])
    for (const name of Object.getOwnPropertyNames(owner).filter((name) => /^(lookup|resolve|reverse)/.test(name)))
      before(owner, name, (host) => host === "127.0.0.1" || note("look-up", host));

  before(ChildProcess.prototype, "spawn", (options) => {
    note("program", options.file);
    const others = options.envPairs.filter((pair) => !/^(NODE_OPTIONS|RECORDER_LOG)=/.test(pair));
    options.envPairs = [...others, `NODE_OPTIONS=${process.env.NODE_OPTIONS}`, `RECORDER_LOG=${log}`];
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"])
    before(load("node:child_process"), name, (file) => note("program", file));

  threads.Worker = class extends threads.Worker {
    constructor(file, options = {}) {
      super(file, { ...options, execArgv: [...(options.execArgv ?? []), "--require", __filename] });
    }
  };
}
