const NEWLINE = 10;

function* validateLines(parts: Uint8Array[]): Generator<Uint8Array> {
  for (const line of Buffer.concat(parts).toString().split("\n")) {
    if (line.trim() === "") continue;
    try {
      JSON.parse(line);
    } catch {
      throw new Error("the reply is not JSON");
    }
    yield Buffer.from(`${line}\n`);
  }
}

/**
 * Passes on only lines of JSON. The `ollama` client would print any other line to the terminal, and carry on.
 * It does not use `readline`, whose set-up for each reply is a twentieth of the CPU time of a call.
 */
export async function* requireJsonLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const pending: Uint8Array[] = [];
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) yield* validateLines([...pending.splice(0), chunk.subarray(0, end)]);
    pending.push(chunk.subarray(end));
  }
  yield* validateLines(pending);
}
