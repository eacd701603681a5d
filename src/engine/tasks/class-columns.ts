// The columns that the row files of classification and multilabel tasks share.

import type { Row, RowContext } from "../report/row-files";

/** The first columns of a case's or a read's row. */
export const getIdentityColumns = ({ result, arm, isPinned }: RowContext, label: Row[string]): Row => ({
  case: result.id,
  patient: result.groupId,
  label,
  pinned: isPinned,
  arm: arm.name,
});

/** One column for each class, named `PREFIX_CLASS`. */
export const getClassColumns = (
  classes: readonly string[],
  prefix: string,
  values: readonly (number | null | undefined)[] | null,
): Row => Object.fromEntries(classes.map((name, index) => [`${prefix}_${name}`, values?.[index] ?? null]));
