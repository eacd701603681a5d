import { useEffect, useRef } from "preact/hooks";
import type { CaseState } from "../../src/protocol/messages";
import { RunButton } from "../components/StatusBar";
import { send } from "../host";

export function QuestionForm({ request, pending, phase, title }: CaseState) {
  const questionInput = useRef<HTMLInputElement>(null);
  const optionsInput = useRef<HTMLInputElement>(null);
  const { question = "", options = [] } = pending ?? request;
  const optionsText = options.join(options.some((option) => option.includes(",")) ? "; " : ", ");
  // The fields are the user's while they type, and follow the host only when it turns to another question.
  useEffect(() => {
    questionInput.current!.value = question;
    optionsInput.current!.value = optionsText;
  }, [question, optionsText]);
  useEffect(() => questionInput.current!.focus(), [title]);
  const ask = () => send({ type: "ask", question: questionInput.current!.value, options: optionsInput.current!.value });
  const onKeyDown = ({ key, isComposing }: KeyboardEvent) => key === "Enter" && !isComposing && ask();
  return (
    <div class="question-form" role="group" aria-label="Question">
      <input
        ref={questionInput}
        type="text"
        aria-label="Question"
        placeholder="Is there a pleural effusion?"
        onKeyDown={onKeyDown}
      />
      <input
        ref={optionsInput}
        type="text"
        aria-label="Options"
        placeholder="Options, such as left, right"
        title="For a closed question. One of yes or no needs none."
        onKeyDown={onKeyDown}
      />
      <RunButton phase={phase} label="Ask" onRun={ask} />
    </div>
  );
}
