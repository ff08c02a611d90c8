import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import "./data.css";

/** Rows rendered beyond each edge of the viewport, so that scrolling and the Tab key always reach a rendered row. */
const OVERSCAN_ROW_COUNT = 8;
/** The height of a `ListRow` with a description. */
const ROW_HEIGHT_PX = 66;

interface VirtualListProps<Item> {
  label: string;
  items: readonly Item[];
  /** Called once per value of `items.length` when the last row nears the viewport, so that the caller can load more. */
  onEndReached?: () => void;
  /** Returns a `ListRow`, or another `<li>`, with a `key`. */
  children: (item: Item) => VNode;
}

/** Renders only the visible rows. It scrolls within its parent's height, as in `<Page fill>`. */
export function VirtualList<Item>({ label, items, onEndReached, children }: VirtualListProps<Item>) {
  const [topRowIndex, setTopRowIndex] = useState(0);
  const notifiedLength = useRef(0);
  // The screen height is an upper bound for the list height, which avoids measuring the list.
  const rowCount = Math.ceil(Math.max(screen.height, innerHeight) / ROW_HEIGHT_PX) + 2 * OVERSCAN_ROW_COUNT;
  const firstIndex = Math.max(0, Math.min(topRowIndex - OVERSCAN_ROW_COUNT, items.length - rowCount));
  const isAtEnd = firstIndex + rowCount >= items.length;

  useEffect(() => {
    if (!isAtEnd || notifiedLength.current === items.length) return;
    notifiedLength.current = items.length;
    onEndReached?.();
  });

  return (
    <section
      class="list virtual-list"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable
      tabIndex={0}
      onScroll={(event) => setTopRowIndex(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT_PX))}
    >
      <ul
        style={{
          height: `${items.length * ROW_HEIGHT_PX}px`,
          paddingTop: `${firstIndex * ROW_HEIGHT_PX}px`,
          gridAutoRows: `${ROW_HEIGHT_PX}px`,
        }}
      >
        {items.slice(firstIndex, firstIndex + rowCount).map((item) => children(item))}
      </ul>
    </section>
  );
}
