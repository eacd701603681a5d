/** Each finding's name and its synonyms. `|` separates phrases, `{a,b}` expands as in a shell, and plurals are implied. */
export const FINDING_SYNONYMS: Record<string, string> = {
  // Chest radiography and CT
  consolidation: "consolidated|consolidative{, opacity, change}|{airspace,air space} disease",
  opacity: "opacification|opacified|haziness|increased {density,attenuation}|radiopacity|whiteout|white out",
  "ground-glass opacity": "ground glass{, opacification, attenuation}|ggo",
  infiltrate: "infiltration",
  pneumonia: "bronchopneumonia|pneumonic",
  infection: "infectious{, process}",
  "pleural effusion": "effusion|pleural fluid|hydrothorax|fluid in the pleural {space,cavity}",
  "pericardial effusion": "pericardial fluid",
  pneumothorax: "pneumothoraces",
  atelectasis: "atelectatic|collapse|collapsed|volume loss",
  edema: "{,pulmonary }{edema,oedema}|edematous",
  congestion: "congested|cephalization",
  cardiomegaly: "",
  "air bronchogram": "",
  "interstitial markings":
    "{interstitial,reticular,reticulonodular} {pattern,thickening}|reticulation|kerley{, b} line",
  "peribronchial thickening": "{peribronchial,bronchial wall} {cuffing,thickening}",
  "pleural thickening": "pleural plaque",
  "costophrenic blunting": "blunting|blunted",
  hyperinflation: "hyperinflated|hyperexpanded|hyperexpansion|overinflated|air trapping",
  emphysema: "emphysematous|bulla|bullae",
  bronchiectasis: "bronchiectatic",
  fibrosis: "fibrotic|scar|scarring|honeycombing",
  cavitation: "cavitary{, lesion}|cavitating",
  nodule: "nodularity|nodular {opacity,density,lesion}",
  mass: "mass lesion|space occupying lesion",
  lesion: "",
  abnormality: "abnormal finding|pathology|acute {,cardiopulmonary }{disease,process}",
  lymphadenopathy: "adenopathy",
  calcification: "calcified|calcific",
  fracture: "fractured",
  "support device": "catheter|pacemaker|{endotracheal,nasogastric,chest,feeding} tube|central {,venous }line",
  embolism: "{,pulmonary }{embolism,embolus,emboli}|thrombus|thrombosis|filling defect",
  // Abdominal CT
  ascites: "free fluid",
  "free air": "pneumoperitoneum|free {intraperitoneal air,gas}",
  obstruction: "obstructed",
  cyst: "cystic{, lesion}",
  abscess: "",
  calculus: "calculi|stone|gallstone",
  hydronephrosis: "",
  "fat stranding": "stranding",
  aneurysm: "",
  metastasis: "metastases|metastatic{, disease, lesion}",
  // Brain MRI and CT
  hemorrhage: "{hemorrhag,haemorrhag}{e,ic}|bleed|bleeding|hematoma|haematoma|microbleed|microhemorrhage",
  infarct: "infarction|stroke|ischemia|ischaemia|ischemic",
  "mass effect": "effacement|effaced",
  "midline shift": "shift of the midline",
  herniation: "",
  ventriculomegaly: "hydrocephalus",
  atrophy: "atrophic",
  hyperintensity: "hyperintense{, lesion}|{high,increased} signal",
  hypointensity: "hypointense{, lesion}|{low,decreased} signal",
  hypodensity: "hypodense{, lesion}|hypoattenuation|hypoattenuating",
  hyperdensity: "hyperdense{, lesion}|hyperattenuating",
  enhancement: "enhancing",
  "restricted diffusion": "diffusion restriction",
  tumor: "tumour|neoplasm|neoplasia|neoplastic",
  // Fundus photography
  microaneurysm: "micro aneurysm|red dot",
  exudate: "hard exudate|exudation|{yellow,yellowish,lipid} deposit",
  "cotton-wool spot": "cotton wool|soft exudate",
  neovascularization: "neovascularisation|new {,blood }vessel|neovascular",
  "macular edema": "macular oedema",
  drusen: "",
  "venous beading": "beading",
  "vessel tortuosity": "tortuosity|tortuous",
  "arteriovenous nicking": "nicking",
  papilledema: "papilloedema|{disc,disk} {edema,oedema}",
  cupping: "",
  pallor: "",
  "retinal detachment": "detachment",
  retinopathy: "diabetic retinopathy",
  // Histology
  atypia: "atypical",
  pleomorphism: "pleomorphic",
  hyperchromasia: "hyperchromatic|hyperchromatism",
  mitosis: "mitoses|mitotic{, figure, activity}",
  necrosis: "necrotic",
  dysplasia: "dysplastic",
  invasion: "invasive|invading|infiltrative|infiltrating",
  desmoplasia: "desmoplastic",
  "cribriform pattern": "cribriform|back to back",
  "architectural distortion": "disorganized|disorganised|disorganization|distorted|distortion",
  crowding: "crowded",
  stratification: "pseudostratification|pseudostratified",
  "loss of polarity": "loss of {nuclear,cell,cellular} polarity",
  "goblet cell": "",
  "goblet cell loss": "{loss,depletion} of goblet cell|{goblet cell,mucin} depletion",
  inflammation: "inflamed|{inflammatory,lymphocytic}{, infiltrate, infiltration, cell}",
  ulceration: "ulcer|ulcerated",
  carcinoma: "adenocarcinoma",
  malignancy: "malignant|cancer|cancerous",
};

const ENLARGED = "enlarged|enlargement";
const PROMINENT = "prominent|prominence";

/** Findings that are an attribute of a site, in either order: "enlarged heart", "the heart is not enlarged". */
export const SITE_FINDINGS: { name: string; site: string; attribute: string }[] = [
  { name: "cardiomegaly", site: "heart|cardiac|cardiothymic|cardiomediastinal", attribute: ENLARGED },
  { name: "mediastinal widening", site: "mediastinum|mediastinal", attribute: "wide|widened|widening" },
  { name: "hilar prominence", site: "hilum|hila|hilar", attribute: `${ENLARGED}|${PROMINENT}` },
  { name: "interstitial markings", site: "marking", attribute: `increased|coarse|${PROMINENT}` },
  { name: "lymphadenopathy", site: "node", attribute: ENLARGED },
  { name: "tracheal deviation", site: "trachea|tracheal", attribute: "deviated|deviation|shifted" },
  { name: "diaphragm elevation", site: "diaphragm|hemidiaphragm", attribute: "elevated|elevation" },
  { name: "hepatomegaly", site: "liver", attribute: ENLARGED },
  { name: "splenomegaly", site: "spleen", attribute: ENLARGED },
  { name: "ventriculomegaly", site: "ventricle|ventricular", attribute: `${ENLARGED}|dilated|dilation|dilatation` },
  { name: "papilledema", site: "disc|disk", attribute: "swollen|swelling" },
  { name: "nuclear enlargement", site: "nucleus|nuclei|nuclear", attribute: ENLARGED },
  { name: "prominent nucleoli", site: "nucleolus|nucleoli", attribute: PROMINENT },
  { name: "irregular glands", site: "gland|glandular|crypt", attribute: "irregular|irregularly|irregularity" },
];

const NOT = "{not,isn't,aren't,wasn't,weren't,no longer}";
const ADVERB = "{,clearly ,definitely ,readily ,well ,convincingly ,obviously }";
const SEEN =
  "{seen,present,visible,identified,evident,noted,observed,detected,apparent,appreciated,demonstrated,visualized," +
  "found,suspected,suggested,supported}";
const CANNOT = "{cannot,can't,can not,could not,not,does not,do not}";
const ENTIRELY = "{,entirely ,completely ,definitively ,fully }";

/** The phrases that open, close and delimit the scope of a negation or a hedge, by their role. */
export const TRIGGERS = {
  negateForward:
    "no|not|without|neither|nor|never|cannot|{isn,aren,wasn,doesn,don,didn,can}'t|absence of|lack{,s,ing}|" +
    "{free,clear,devoid} of|free from|negative for|rather than|instead of|{rules,ruling} out|excludes|resolution of|against|" +
    "unlikely to|fails to|nothing|none of|unremarkable for|inconsistent with",
  negateBackward:
    `${NOT} ${ADVERB}${SEEN}|{cannot,can't} be ${ADVERB}${SEEN}|{does,do} not appear to be present|` +
    "ruled out|excluded|{is,are} lacking|unlikely|{has,have} cleared",
  /** Negates the following words where it is attributive ("absent goblet cells"), and otherwise the preceding ones. */
  negateEither: "absent|none|negative|resolved|nil",
  negateNextWord: "non",
  negatePreviousWord: "free",
  hedgeForward:
    "possible|possibly|probable|probably|likely|may|might|could|perhaps|questionable|equivocal|suspected|potential|" +
    "potentially|presumed|suggest{,s,ing,ive,ion}|{suspicious,suspicion,concerning,concern,worrisome} {for,of}|" +
    `possibility of|question of|differential|whether|rule out|{evaluate,assess,check} for|difficult to exclude|` +
    `${CANNOT} ${ENTIRELY}{exclude,rule out}|can {represent,indicate,be seen in}|favor{,s,ing}`,
  hedgeBackward:
    `${CANNOT} ${ENTIRELY}{,be }${ENTIRELY}{excluded,ruled out}|${CANNOT} be {assessed,confirmed,determined}|` +
    "{is,are,remains} {,also ,most ,more ,less }{possible,likely,probable,suspected,questionable,equivocal,uncertain," +
    "indeterminate,favored,suggested,a possibility,a consideration,difficult to exclude}|" +
    "{may,might,could} {,also }be present|{should,could,may} be considered",
  hedgeBoth: "versus|vs",
  /** Contains a trigger, and negates nothing. */
  pseudo:
    "{no,without} {,significant ,appreciable }{,interval }{change,increase,decrease,improvement,worsening}|" +
    "not {only,changed,improved,resolved,cleared,significantly changed}|{no,without} doubt|without {,iv }contrast|" +
    "{partially,partly,nearly,incompletely} resolved|{partial,incomplete} resolution of|gram negative|mass like",
  terminator:
    "but|however|although|though|yet|except|whereas|while|which|{apart,aside} from|other than|besides|despite|" +
    "due to|because|secondary to|owing to|only|otherwise|instead|{obscured,hidden} by",
  /** Ends a scope after a comma: "without volume loss, consistent with pneumonia". */
  link: "with|{consistent,compatible,in keeping} with|indicating|indicative of|representing|showing|causing",
  verb:
    "is|are|was|were|has|have|appear{,s}|show{,s}|demonstrate{,s}|reveal{,s}|remain{,s}|persist{,s}|contain{,s}|" +
    "exhibit{,s}|display{,s}|look{,s}|seem{,s}",
  /** Starts a new statement after a comma or "and". */
  determiner: "the|a|an|there|this|these|it",
  /** Marks a list item as affirmed: "no effusion, mild cardiomegaly". */
  qualifier: "mild|mildly|moderate|severe|small|marked|extensive|multiple|numerous|scattered|stable|persistent|patchy",
  and: "and",
  or: "or",
};
export type TriggerRole = keyof typeof TRIGGERS;
