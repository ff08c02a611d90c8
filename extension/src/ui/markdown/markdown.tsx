import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { BlockStream } from "./block-stream";
import { renderBlock } from "./render-block";

/**
 * Bounds on the characters rendered per step. The length adapts to the last step's duration, so rendering never blocks
 * the page.
 */
const STEP_CHARS = { min: 400, max: 4000 };
const RENDER_BUDGET_MS = 8;
const STEP_INTERVAL_MS = 16;

interface RenderState {
  text: string;
  blocks?: ComponentChildren;
  /** The stream that rendered `blocks`. */
  stream?: BlockStream;
  stepLength: number;
}

export interface MarkdownProps {
  text: string;
  /** Values that are rendered as plain text wherever they occur, such as those that masking has restored. */
  literalValues?: readonly string[];
}

export default function Markdown({ text, literalValues }: MarkdownProps) {
  const stream = useMemo(() => new BlockStream(renderBlock, literalValues), [JSON.stringify(literalValues)]);
  const [renderState, setRenderState] = useState(() =>
    renderNextStep(stream, { text: "", stepLength: STEP_CHARS.min }, text),
  );
  const latestText = useRef(text);
  latestText.current = text;
  const hasPendingText = renderState.text !== text || renderState.stream !== stream;

  // Deltas that arrive while the timer is pending do not restart it. They are rendered in its step.
  useEffect(() => {
    if (!hasPendingText) return;
    const timer = setTimeout(
      () => setRenderState(renderNextStep(stream, renderState, latestText.current)),
      STEP_INTERVAL_MS,
    );
    return () => clearTimeout(timer);
  }, [stream, renderState, hasPendingText]);

  return (
    <div class="markdown" aria-busy={hasPendingText || undefined}>
      {renderState.blocks}
    </div>
  );
}

function renderNextStep(stream: BlockStream, renderState: RenderState, targetText: string): RenderState {
  const text = targetText.slice(
    0,
    (targetText.startsWith(renderState.text) ? renderState.text.length : 0) + renderState.stepLength,
  );
  const startTime = performance.now();
  const blocks = stream.render(text);
  const lengthWithinBudget =
    ((text.length - renderState.text.length) * RENDER_BUDGET_MS) / Math.max(performance.now() - startTime, 1);
  const stepLength = Math.min(Math.max(lengthWithinBudget, STEP_CHARS.min), STEP_CHARS.max);
  // An open block is fully parsed at each step, so the step length must scale with it for the total time to stay
  // linear.
  return { text, blocks, stream, stepLength: Math.round(Math.max(stepLength, stream.openLength / 4)) };
}
