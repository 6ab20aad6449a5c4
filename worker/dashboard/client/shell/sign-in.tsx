import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { openApi, REFUSED } from "../api/api.ts";
import { setSession } from "../api/session.ts";
import { useAction } from "../hooks/use-action.ts";
import { Form, TextField, textOf } from "../ui/form.tsx";
import { Notice, Outcome } from "../ui/notice.tsx";

async function signIn(token: string): Promise<void> {
  // `fetch` throws on other characters in a header, which would read as a network fault.
  if (!/^[\x20-\x7e]+$/.test(token)) throw new Error(REFUSED);
  await openApi(token).json("GET", "/v1/access");
  setSession({ token });
}

export function SignIn({ ended }: { ended: string | undefined }): VNode {
  const action = useAction();
  useEffect(() => document.querySelector("input")?.focus(), []);
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={(data) => action.run(() => signIn(textOf(data, "token")))}>
        <img src="dashboard/icon.svg" alt="" width={40} height={40} />
        <div>
          <h1>Sign in to Watchpost</h1>
          <p class="muted">Your token is kept in this tab until you close it.</p>
        </div>
        {ended && !action.error && <Notice tone="warn">{ended}</Notice>}
        <TextField
          label="Token"
          name="token"
          hint="WATCHPOST_TOKEN, or a token that was made for you."
          type="password"
          required
        />
        <Outcome action={action} />
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Sign in
        </button>
      </Form>
    </main>
  );
}
