import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasStatus, type Client, type Fields, type Reply } from "../api/client";
import type { Offer, Resource } from "../api/types";
import { count } from "../format";
import { useAction, useLoad, type Action } from "../hooks";
import { Card, Field, submitting } from "../ui/controls";
import { Await, Outcome } from "../ui/states";

export const MODES = { manual: "Manual", autoscale: "Autoscale" };
export type Mode = keyof typeof MODES;

const MIGRATIONS = {
  manual: { to: "autoscale", header: "x-ms-cosmos-migrate-offer-to-autopilot" },
  autoscale: { to: "manual", header: "x-ms-cosmos-migrate-offer-to-manual-throughput" },
};

export function RuField({
  mode,
  ...field
}: {
  mode: Mode;
  value: string;
  set: (ru: string) => void;
  hint?: string;
}): VNode {
  return (
    <Field
      label={mode === "manual" ? "RU/s" : "Maximum RU/s"}
      type="number"
      required
      min={0}
      step={mode === "manual" ? 100 : 1000}
      {...field}
    />
  );
}

async function readOffer(client: Client, owner: Resource): Promise<Reply<Offer> | null> {
  const offers = await client.list<Offer>(["offers"], "Offers").catch((error: unknown) => {
    if (hasStatus(error, 400)) return []; // A serverless account has none.
    throw error;
  });
  const offer = offers.find((one) => one.offerResourceId === owner._rid);
  return offer ? client.send<Offer>("GET", ["offers", offer.id]) : null;
}

function OfferForm({
  client,
  reply,
  action,
  changed,
}: {
  client: Client;
  reply: Reply<Offer>;
  action: Action;
  changed: () => void;
}): VNode {
  const offer = reply.body;
  const autoscale = offer.content.offerAutopilotSettings;
  const mode = autoscale ? "autoscale" : "manual";
  const [ru, setRu] = useState(String(autoscale?.maxThroughput ?? offer.content.offerThroughput));
  const least = Number(reply.headers.get("x-ms-cosmos-min-throughput"));
  const content = autoscale
    ? { offerAutopilotSettings: { ...autoscale, maxThroughput: Number(ru) } }
    : { offerThroughput: Number(ru) };
  const replace = (headers: Fields): void =>
    action.run(async () => {
      await client
        .send("PUT", ["offers", offer.id], {
          body: { ...offer, content },
          headers: { "if-match": offer._etag, ...headers },
        })
        .finally(changed);
      return "Throughput saved.";
    });
  return (
    <form onSubmit={submitting(() => replace({}))}>
      <RuField
        mode={mode}
        value={ru}
        set={setRu}
        hint={`At least ${count(least)}. A physical partition serves up to 10,000, so a large raise splits partitions.`}
      />
      {reply.headers.has("x-ms-offer-replace-pending") && (
        <p class="notice warn">A raise is waiting for its splits.</p>
      )}
      <div class="row">
        <button class="primary" disabled={action.busy}>
          Save throughput
        </button>
        <button
          type="button"
          disabled={action.busy}
          onClick={() => replace({ [MIGRATIONS[mode].header]: "true" })}
        >
          Switch to {MIGRATIONS[mode].to}
        </button>
      </div>
    </form>
  );
}

export function Throughput({
  client,
  owner,
  none,
}: {
  client: Client;
  owner: Resource;
  none: string;
}): VNode {
  const offer = useLoad(() => readOffer(client, owner), [owner._rid], 3000);
  const action = useAction();
  return (
    <Card title="Throughput">
      <Await on={offer}>
        {(reply) =>
          reply ? (
            <OfferForm
              key={reply.body._etag}
              client={client}
              reply={reply}
              action={action}
              changed={offer.reload}
            />
          ) : (
            <p class="muted">{none}</p>
          )
        }
      </Await>
      <Outcome of={action} />
    </Card>
  );
}
