import { KeyRound } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasStatus } from "../api/client";
import { signIn } from "../api/session";
import { useAction } from "../hooks";
import { Field, submitting } from "../ui/controls";
import { Empty, Problem } from "../ui/states";

export function SignIn({ account, done }: { account: string; done: () => void }): VNode {
  const [key, setKey] = useState("");
  const { run, busy, error } = useAction();
  return (
    <Empty icon={KeyRound} title={`Connect to ${account}`}>
      <form onSubmit={submitting(() => run(() => signIn(account, key).then(done)))}>
        <Field
          label="Account key or connection string"
          hint="It stays in this tab, and is never sent."
          type="password"
          required
          autofocus
          value={key}
          set={setKey}
        />
        <Problem
          error={hasStatus(error, 401) ? new Error("That is not a key of this account.") : error}
        />
        <button class="primary" disabled={busy}>
          Connect
        </button>
      </form>
    </Empty>
  );
}
