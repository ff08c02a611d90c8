import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../i18n";
import { Badge } from "../layout/badge";
import { Banner } from "../layout/banner";
import { ConflictBanner } from "./conflict-banner";
import type { FormState } from "./use-form";

interface FormProps<Values> {
  form: FormState<Values>;
  onSubmit: (values: Values) => unknown;
  /** The buttons, such as `<SaveActions form={form} />`. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Form<Values>({ form, onSubmit, actions, children }: FormProps<Values>) {
  const element = useRef<HTMLFormElement>(null);
  const { submitError } = form;

  useEffect(() => {
    if (!submitError?.field) return;
    const invalidControl = element.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    invalidControl?.closest("details")?.setAttribute("open", "");
    invalidControl?.focus();
  }, [submitError]);

  function handleSubmit(event: Event) {
    event.preventDefault();
    if (!form.isBusy) form.submit(onSubmit);
  }

  return (
    <form ref={element} class="form stack" noValidate onSubmit={handleSubmit}>
      {children}
      {submitError && !submitError.field && <Banner tone="danger">{submitError.message}</Banner>}
      {form.conflict && <ConflictBanner conflict={form.conflict} />}
      {actions && (
        <div class="form-actions row">
          {actions}
          {form.hasUnsavedDraft && <Badge tone="warning">{t("uiUnsaved")}</Badge>}
        </div>
      )}
    </form>
  );
}
