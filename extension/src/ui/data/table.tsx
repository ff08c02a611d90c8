import type { ComponentChildren, Key } from "preact";
import "./data.css";

export interface TableColumn<Row> {
  header: string;
  renderCell: (row: Row) => ComponentChildren;
  /** Right-aligns the column, for numbers and buttons. */
  alignEnd?: boolean;
}

interface TableProps<Row> {
  label: string;
  columns: readonly TableColumn<Row>[];
  rows: readonly Row[];
  getRowKey: (row: Row) => Key;
}

export function Table<Row>({ label, columns, rows, getRowKey }: TableProps<Row>) {
  const getAlignClass = (column: TableColumn<Row>) => (column.alignEnd ? "align-end" : undefined);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable
    <section class="table" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.header} scope="col" class={getAlignClass(column)}>
                {column.header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={getRowKey(row)}>
              {columns.map((column) => (
                <td key={column.header} class={getAlignClass(column)}>
                  {column.renderCell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
