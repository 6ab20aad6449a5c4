const ANSWER_BYTES = 16_384;

/** Gives the start of an answer, and never throws. A short one is read to its end, which lets its connection be used again. */
export async function readAnswer(body: ReadableStream<Uint8Array> | null): Promise<string> {
  if (!body) return "";
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let text = "";
  try {
    for (let bytes = 0; bytes <= ANSWER_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) return text;
      text += decoder.decode(value.subarray(0, ANSWER_BYTES - bytes), { stream: true });
      bytes += value.length;
    }
    await reader.cancel();
  } catch {
    // The status has been read, and stands whatever becomes of the body.
  }
  return text;
}
