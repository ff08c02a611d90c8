declare namespace CAT {
  interface Ui {
    /** Creates a floating panel that the page's styles and scripts do not affect. */
    createPanel(options?: PanelOptions): Panel;
    /**
     * Replaces the children of `target` with sanitized Markdown, and resolves to the complete text. A stream is rendered
     * as it arrives, and its `error` chunk rejects with a {@link Failure}.
     */
    renderMarkdown(target: Element, source: MarkdownSource | Promise<MarkdownSource>): Promise<string>;
  }

  /** Text, the result of `chatStream`, `regenerateStream` or `attach`, or any stream of text. */
  type MarkdownSource = string | AsyncIterable<StreamChunk | string>;

  interface PanelOptions {
    title?: string;
    /** The corner of the viewport; "bottom-right" by default. */
    position?: "top-left" | "top-right" | "bottom-left" | "bottom-right";
    /** In CSS pixels; 360 by default. */
    width?: number;
    /** "auto", the default, follows the browser's color scheme. */
    theme?: "auto" | "light" | "dark";
    /** Rules that apply only inside this panel, and override its default styles. */
    css?: string;
    /** `false` leaves the panel closed until `show()`. */
    open?: boolean;
    /** Called each time that the user or `close()` closes the panel. */
    onClose?: () => void;
  }

  interface Panel {
    /** The container for the panel's content. It scrolls when the content does not fit. */
    readonly body: HTMLElement;
    title: string;
    readonly isOpen: boolean;
    /** Aborts when the panel closes. Reopening the panel creates a new signal. */
    readonly signal: AbortSignal;
    show(): void;
    /** Removes the panel from the page. Its content is retained for `show()`. */
    close(): void;
    /** Adds rules like those of the `css` option. */
    addStyle(css: string): void;
    /** Adds a button to the panel's footer. `onClick` is not called for a click that the page dispatches. */
    addButton(label: string, onClick: (event: MouseEvent) => unknown): HTMLButtonElement;
  }
}
