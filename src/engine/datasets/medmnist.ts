import type { MedmnistName, MedmnistSize } from "../../core/data";

interface MedmnistSet {
  title: string;
  channels: 1 | 3;
  /** What each label means, from 0. */
  labels: string[];
  images: Record<"train" | "val" | "test", number>;
  md5: Record<MedmnistSize, string>;
}

/** From `medmnist/info.py` of MedMNIST 3.0.2 (Yang et al., 2023; Apache-2.0). */
export const MEDMNIST: Record<MedmnistName, MedmnistSet> = {
  pneumoniamnist: {
    title: "PneumoniaMNIST",
    channels: 1,
    labels: ["normal", "pneumonia"],
    images: { train: 4708, val: 524, test: 624 },
    md5: {
      28: "28209eda62fecd6e6a2d98b1501bb15f",
      64: "8f4eceb4ccffa70c672198ea285246c6",
      128: "05b46931834c231683c68f40c47b2971",
      224: "d6a3c71de1b945ea11211b03746c1fe1",
    },
  },
  pathmnist: {
    title: "PathMNIST",
    channels: 3,
    labels: [
      "adipose",
      "background",
      "debris",
      "lymphocytes",
      "mucus",
      "smooth muscle",
      "normal colon mucosa",
      "cancer-associated stroma",
      "colorectal adenocarcinoma epithelium",
    ],
    images: { train: 89996, val: 10004, test: 7180 },
    md5: {
      28: "a8b06965200029087d5bd730944a56c1",
      64: "55aa9c1e0525abe5a6b9d8343a507616",
      128: "ac42d08fb904d92c244187169d1fd1d9",
      224: "2c51a510bcdc9cf8ddb2af93af1eadec",
    },
  },
  retinamnist: {
    title: "RetinaMNIST",
    channels: 3,
    // MedMNIST names these grades only by number; each grade above 0 has the disease.
    labels: ["normal", "diabetic retinopathy", "diabetic retinopathy", "diabetic retinopathy", "diabetic retinopathy"],
    images: { train: 1080, val: 120, test: 400 },
    md5: {
      28: "bd4c0672f1bba3e3a89f0e4e876791e4",
      64: "afda852cc34dcda56f86ad2b2457dbcc",
      128: "e48e916a24454daf90583d4e6efb1a18",
      224: "eae7e3b6f3fcbda4ae613ebdcbe35348",
    },
  },
  breastmnist: {
    title: "BreastMNIST",
    channels: 1,
    labels: ["malignant", "normal, benign"],
    images: { train: 546, val: 78, test: 156 },
    md5: {
      28: "750601b1f35ba3300ea97c75c52ff8f6",
      64: "742edef2a1fd1524b2efff4bd7ba9364",
      128: "363e4b3f8d712e9b5de15470a2aaadf1",
      224: "b56378a6eefa9fed602bb16d192d4c8b",
    },
  },
  chestmnist: {
    title: "ChestMNIST",
    channels: 1,
    labels: [
      "atelectasis",
      "cardiomegaly",
      "effusion",
      "infiltration",
      "mass",
      "nodule",
      "pneumonia",
      "pneumothorax",
      "consolidation",
      "edema",
      "emphysema",
      "fibrosis",
      "pleural",
      "hernia",
    ],
    images: { train: 78468, val: 11219, test: 22433 },
    md5: {
      28: "02c8a6516a18b556561a56cbdd36c4a8",
      64: "9de6cd0b934ebb5b7426cfba5efbae16",
      128: "db107e5590b27930b62dbaf558aebee3",
      224: "45bd33e6f06c3e8cdb481c74a89152aa",
    },
  },
  dermamnist: {
    title: "DermaMNIST",
    channels: 3,
    labels: [
      "actinic keratoses and intraepithelial carcinoma",
      "basal cell carcinoma",
      "benign keratosis-like lesions",
      "dermatofibroma",
      "melanoma",
      "melanocytic nevi",
      "vascular lesions",
    ],
    images: { train: 7007, val: 1003, test: 2005 },
    md5: {
      28: "0744692d530f8e62ec473284d019b0c7",
      64: "b70a2f5635c6199aeaa28c31d7202e1f",
      128: "2defd784463fa5243564e855ed717de1",
      224: "8974907d8e169bef5f5b96bc506ae45d",
    },
  },
  octmnist: {
    title: "OCTMNIST",
    channels: 1,
    labels: ["choroidal neovascularization", "diabetic macular edema", "drusen", "normal"],
    images: { train: 97477, val: 10832, test: 1000 },
    md5: {
      28: "c68d92d5b585d8d81f7112f81e2d0842",
      64: "e229e9440236b774d9f0dfef9d07bdaf",
      128: "0a97e76651ace45c5d943ee3f65b63ae",
      224: "abc493b6d529d5de7569faaef2773ba3",
    },
  },
  bloodmnist: {
    title: "BloodMNIST",
    channels: 3,
    labels: [
      "basophil",
      "eosinophil",
      "erythroblast",
      "immature granulocytes(myelocytes, metamyelocytes and promyelocytes)",
      "lymphocyte",
      "monocyte",
      "neutrophil",
      "platelet",
    ],
    images: { train: 11959, val: 1712, test: 3421 },
    md5: {
      28: "7053d0359d879ad8a5505303e11de1dc",
      64: "2b94928a2ae4916078ca51e05b6b800b",
      128: "adace1e0ed228fccda1f39692059dd4c",
      224: "b718ff6835fcbdb22ba9eacccd7b2601",
    },
  },
};
