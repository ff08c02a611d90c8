import type { ComponentChildren } from "preact";
import "./metrics.css";

/** A row of summary metrics. */
export function Metrics({ items }: { items: readonly { label: string; value: string; note?: ComponentChildren }[] }) {
  return (
    <dl class="figures columns">
      {items.map(({ label, value, note }) => (
        <div key={label} class="card">
          <dt class="muted small">{label}</dt>
          <dd class="figure-value">{value}</dd>
          {note && <dd class="muted small">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
