import { signal } from "@preact/signals";
import type { ComponentChildren, ComponentType, FunctionComponent } from "preact";
import { LoadError } from "./data/async-content";

/**
 * Creates a component that calls `load` on its first render. `load` returns a module whose default export is the
 * component.
 */
export function createLazyComponent<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
  renderPlaceholder?: (props: Props) => ComponentChildren,
): FunctionComponent<Props> {
  const loadedComponent = signal<ComponentType<Props>>();
  let hasStarted = false;

  async function loadComponent() {
    hasStarted = true;
    try {
      loadedComponent.value = (await load()).default;
    } catch (error) {
      // An extension update can replace the module's file while the page is open, so Retry reloads the page.
      loadedComponent.value = () => <LoadError error={error} onRetry={() => location.reload()} />;
    }
  }

  return (props) => {
    if (!hasStarted) loadComponent();
    const Component = loadedComponent.value;
    return Component ? <Component {...props} /> : renderPlaceholder?.(props);
  };
}
