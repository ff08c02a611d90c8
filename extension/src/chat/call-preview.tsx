import type { InputCheckResult, PaletteEntry } from "../protocol/generated";
import { useAsync } from "../ui";
import { getContextLabel } from "./attachments";
import type { DraftInput } from "./draft";
import { CommandSignature } from "./palette";
import { checkInput } from "./slash-commands";

interface CallPreviewProps {
  owner: string;
  entry: PaletteEntry;
  input: DraftInput;
}

/** Maps each parameter that the input fills to its typed value, or to the names of its attachments. */
function describeValues({ typedValues, attachmentIndexes }: InputCheckResult, { contexts, files }: DraftInput) {
  const names = [...contexts.map(getContextLabel), ...files.map(({ name }) => name)];
  const attachmentEntries = Object.entries(attachmentIndexes).map(
    ([key, indexes]) => [key, indexes.map((index) => names[index]).join(", ")] as const,
  );
  return new Map([...Object.entries(typedValues), ...attachmentEntries]);
}

/** Shows the values that the core parses from the draft, as the skill will get them. */
export function CallPreview({ owner, entry, input }: CallPreviewProps) {
  const { data: values } = useAsync(
    async () => describeValues(await checkInput(owner, input), input),
    [owner, entry.slug, input],
  );
  return <CommandSignature entry={entry} values={values} />;
}
