"""The Diagnostic Specialist in PyTorch: the independent reference of the tests, and the benchmark's peer."""
import torch
from torch import nn
from transformers import T5ForConditionalGeneration


class Joined(nn.Module):
    """One linear layer over text and attended image, joined."""

    def __init__(self, width, outputs):
        super().__init__()
        self.text = nn.Linear(width, outputs)
        self.image = nn.Linear(width, outputs, bias=False)

    def forward(self, text, image):
        return self.text(text) + self.image(image)


class Fusion(nn.Module):
    def __init__(self, config, width, image_width):
        super().__init__()
        self.config = config
        self.lift = nn.Linear(image_width, width)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width)
        if config["fusion"] == "gate":
            self.gate = Joined(width, width)
        else:
            self.experts = nn.ModuleList(Joined(width, width) for _ in range(config["experts"]))
            self.router = Joined(width, config["experts"])

    def forward(self, text, image):
        image = self.lift(image)
        attended = nn.functional.scaled_dot_product_attention(self.query(text), self.key(image), self.value(image))
        rows = text.flatten(0, 1), attended.flatten(0, 1)
        gate = (self.gate(*rows) if self.config["fusion"] == "gate" else self.vote(*rows)).sigmoid().view_as(text)
        return (1 - gate) * text + gate * attended

    def vote(self, text, image):
        scores, chosen = self.router(text, image).topk(self.config["topK"])
        weights = scores.softmax(-1)
        vote = torch.zeros_like(text)
        for index, expert in enumerate(self.experts):
            rows, ranks = torch.where(chosen == index)
            output = expert(text[rows], image[rows])
            vote.index_add_(0, rows, weights[rows, ranks, None] * (output.relu() if self.config["relu"] else output))
        return vote


def pad(lists, value):
    return nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in lists], batch_first=True, padding_value=value)


class Specialist:
    def __init__(self, directory, config, image_width):
        # Evaluation mode only turns dropout off.
        self.t5 = T5ForConditionalGeneration.from_pretrained(directory).eval()
        self.t5.requires_grad_(config["trains"] == "all")
        self.fusion = Fusion(config, self.t5.config.d_model, image_width)
        named = [*self.t5.named_parameters(), *self.fusion.named_parameters("fusion")]
        self.trained = {name: weight for name, weight in named if weight.requires_grad}
        groups = [
            {"params": [w for w in self.trained.values() if w.dim() > 1], "weight_decay": config["weightDecay"]},
            {"params": [w for w in self.trained.values() if w.dim() == 1], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, lr=config["learningRate"], fused=True)

    def encode(self, texts):
        mask = pad([[1] * len(ids) for ids in texts], 0)
        return self.t5.encoder(input_ids=pad(texts, 0), attention_mask=mask).last_hidden_state, mask

    def backward(self, encoded, images, targets):
        text, mask = encoded
        self.optimiser.zero_grad()
        fused = self.fusion(text, images)
        loss = self.t5(encoder_outputs=(fused,), attention_mask=mask, labels=pad(targets, -100), use_cache=False).loss
        loss.backward()
        return loss.item()

    def update(self):
        norm = nn.utils.clip_grad_norm_(self.trained.values(), 1)
        self.optimiser.step()
        return norm.item()
