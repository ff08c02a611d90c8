import type { ComponentChildren } from "preact";
import { Button, Dialog, Form, TextInput, useForm } from "../../../ui";
import { t } from "./i18n";

interface UrlDialogProps {
  title: string;
  hint: string;
  placeholder: string;
  submitLabel: string;
  /** An additional button. */
  children?: ComponentChildren;
  onSubmit: (url: string) => Promise<unknown>;
  onClose: () => void;
}

export function UrlDialog({ title, hint, placeholder, submitLabel, children, onSubmit, onClose }: UrlDialogProps) {
  const form = useForm({ url: "" });
  const actions = (
    <>
      {children}
      <Button type="submit" variant="primary" busy={form.isBusy}>
        {submitLabel}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose}>
      <Form form={form} actions={actions} onSubmit={({ url }) => onSubmit(url).then(onClose)}>
        <TextInput label={t("scriptAddress")} hint={hint} placeholder={placeholder} mono {...form.bindField("url")} />
      </Form>
    </Dialog>
  );
}
