const ANSWER_BYTES = 16_384;

/** Reads a short answer to its end, which lets its connection be used again. */
export async function discard(body: ReadableStream<Uint8Array> | null): Promise<void> {
  if (!body) return;
  const reader = body.getReader();
  try {
    for (let bytes = 0; bytes <= ANSWER_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) return;
      bytes += value.length;
    }
    await reader.cancel();
  } catch {
    // The status has been read, and nothing else matters.
  }
}
