# Rebuilds the shipped models. docs/training.md says where each input comes from.

WORK ?= build/corpora
# The inputs, as they lie in a directory CORPORA that docs/encoder.md describes.
ANCORA ?= $(CORPORA)/es/ancora-train.zip
ANCORA_DEV ?= $(CORPORA)/es/ancora-dev.zip
UD ?= $(CORPORA)/ud
EXCLUDE_IDS ?= $(CORPORA)/it/multiberkeley-source-ids.txt
FRAMES_ES ?= $(CORPORA)/es/any-language-frames-train.jsonl
FRAMES_IT ?= $(CORPORA)/it/any-language-frames-train.jsonl
.DELETE_ON_ERROR:
.PHONY: corpora verb-forms encoder encoder-examples model-es model-es-fast model-ca model-ca-fast model-it model-it-fast model-it-ancora tables-it

ANCORA_CREDIT := AnCora 3.0.1 (es): Mariona Taulé, M. Antònia Martí and Marta Recasens (2008), CLiC, Universitat de Barcelona. Open Database License.
MCR_CREDIT := Noun classes from WordNet 3.0, Princeton University (WordNet licence), and the Multilingual Central Repository (CC BY 3.0).

TRANSLATE := $(BIN)/python scripts/translate_corpus.py --cache $(WORK)/cache
# The route through Catalan has the larger dictionaries, and the direct route gives the passato prossimo.
SPANISH_TO_ITALIAN := --lang it --route spa-cat,cat-ita --route spa-ita
ENGLISH_TO_ITALIAN := --lang it --route eng-spa,spa-cat,cat-ita --route eng-spa,spa-ita
FRAMENET_SAMPLE_SIZE ?= 40000
# Ends a recipe, so that a target exists only when it is complete.
TO_TARGET = > $@.tmp && mv $@.tmp $@

UD_CATALAN_CREDIT := UD Catalan-AnCora, converted by Héctor Martínez Alonso, Elena Pascual and Daniel Zeman. CC BY 4.0.
TRANSLATION_CREDIT := Translated by Apertium, with the annotation carried over by a program.
SPANISH_TRAINING = "$(ANCORA)" --lang es --credit "$(ANCORA_CREDIT)" --credit "$(MCR_CREDIT)"
CATALAN_TRAINING = $(UD)/ca_ancora-ud-train.conllu.gz $(WORK)/ancora-ca-sample.jsonl --lang ca \
  --credit "$(UD_CATALAN_CREDIT)" --credit "$(ANCORA_CREDIT) $(TRANSLATION_CREDIT)" --credit "$(MCR_CREDIT)"
ITALIAN_CORPORA = $(WORK)/frames-es-it.jsonl $(WORK)/framenet-it-subset.jsonl
ITALIAN_NOUN_CREDIT := Noun classes from WordNet 3.0, Princeton University (WordNet licence), and MultiWordNet (CC BY 3.0).
ITALIAN_TRAINING = "$(FRAMES_IT)" $(ITALIAN_CORPORA) --lang it --credit "$(ITALIAN_NOUN_CREDIT)" \
  --credit "FrameNet 1.7, International Computer Science Institute, Berkeley. CC BY 3.0. $(TRANSLATION_CREDIT)" \
  --credit "any-language-frames (it, es): Anders Johannsen, Héctor Martínez Alonso and Anders Søgaard (2015). CC0." \
  --credit "Lexicon from MultiWordNet (CC BY 3.0), ItalWordNet (ODC-BY 1.0), Wiktionary (CC BY-SA) and Tatoeba (CC BY 2.0 FR), with paraphrase-multilingual-MiniLM-L12-v2 (Apache-2.0)."

# make encoder CORPORA=corpora NLTK=nltk_data/corpora, after pip install spacy-lookups-data
# On a GPU, add ENCODER_OPTIONS="--loaders 8". An interrupted run resumes from its last checkpoint.
encoder: encoder-examples
	$(BIN)/python scripts/train_encoder.py $(WORK)/encoder initial $(ENCODER_OPTIONS)
	$(BIN)/python scripts/train_encoder.py $(WORK)/encoder label $(ENCODER_OPTIONS)
	$(BIN)/python scripts/check_encoder_labels.py $(WORK)
	$(BIN)/python scripts/train_encoder.py $(WORK)/encoder intermediate $(ENCODER_OPTIONS)
	$(BIN)/python scripts/train_encoder.py $(WORK)/encoder final $(ENCODER_OPTIONS)
	$(BIN)/python scripts/train_encoder.py $(WORK)/encoder export --output data/encoder $(ENCODER_OPTIONS)

encoder-examples: corpora verb-forms $(patsubst %,$(WORK)/%.txt,common-voice-ca-es tatoeba-it-es)
	$(BIN)/python scripts/prepare_encoder.py $(CORPORA) $(WORK)

# make model-es ANCORA=ancora-train.zip
model-es: install
	$(BIN)/mlnsrl train $(SPANISH_TRAINING) --preset accurate -o data/es/encoder-model

model-es-fast: install
	$(BIN)/mlnsrl train $(SPANISH_TRAINING) --preset fast -o data/es/model \
	  --credit "Parses by spaCy's es_core_news_md, Explosion. GPL-3.0."

# make model-ca ANCORA=ancora-train.zip UD=ud
model-ca: $(WORK)/ancora-ca-sample.jsonl
	$(BIN)/mlnsrl train $(CATALAN_TRAINING) --preset accurate -o data/ca/encoder-model

model-ca-fast: $(WORK)/ancora-ca-sample.jsonl
	$(BIN)/mlnsrl train $(CATALAN_TRAINING) --preset fast -o data/ca/model \
	  --credit "Parses by spaCy's ca_core_news_md, Explosion. GPL-3.0."

# make model-it CORPORA=corpora NLTK=nltk_data/corpora, after make tables-it
# The held-out sentences are translated FrameNet, on which the encoder does far better than on real Italian.
model-it: $(ITALIAN_CORPORA)
	$(BIN)/mlnsrl train $(ITALIAN_TRAINING) --preset accurate --max-encoder-weight 0.2 -o data/it/encoder-model

model-it-fast: $(ITALIAN_CORPORA)
	$(BIN)/mlnsrl train $(ITALIAN_TRAINING) --preset fast -o data/it/model \
	  --credit "Parses and word clusters by spaCy's it_core_news_md, Explosion. CC BY-NC-SA 3.0."

# No real Italian has AnCora's roles, so a precision cannot be checked.
model-it-ancora: $(WORK)/ancora-it.jsonl
	$(BIN)/mlnsrl train $< --sentences 5000 --lang it --scheme ancora --preset accurate --no-precision-table \
	  -o data/it/ancora/encoder-model --credit "$(ANCORA_CREDIT) $(TRANSLATION_CREDIT)" --credit "$(ITALIAN_NOUN_CREDIT)"

# make tables-it CORPORA=corpora NLTK=nltk_data/corpora
tables-it: $(WORK)/framenet-en.jsonl $(WORK)/verb-forms-it.tsv
	$(BIN)/python scripts/word_clusters.py it data/it
	$(BIN)/python scripts/framenet_inventory.py "$(NLTK)" data/it
	$(BIN)/python scripts/framenet_tables.py --exclude-ids "$(EXCLUDE_IDS)" --cache $(WORK)/word-vectors.npz "$(NLTK)" data/it
	$(BIN)/python scripts/project_frames.py $(CORPORA)/raw/tatoeba-eng-ita.tsv.gz $(WORK)/framenet-en.jsonl \
	  $(WORK)/verb-forms-it.tsv data/it

# make corpora ANCORA=ancora-train.zip ANCORA_DEV=ancora-dev.zip NLTK=nltk_data/corpora \
#   EXCLUDE_IDS=multiberkeley-source-ids.txt FRAMES_ES=es-train.jsonl
corpora: $(patsubst %,$(WORK)/%.jsonl,ancora-ca ancora-it ancora-it-dev framenet-en framenet-it frames-es-it)

# make verb-forms UD=ud, after pip install spacy-lookups-data
verb-forms: $(patsubst %,$(WORK)/verb-forms-%.tsv,es ca it)

$(WORK): | install
	mkdir -p $@

$(WORK)/ancora-ca.jsonl: | $(WORK)
	$(TRANSLATE) --lang ca --route spa-cat "$(ANCORA)" $(TO_TARGET)

$(WORK)/ancora-ca-sample.jsonl: $(WORK)/ancora-ca.jsonl
	$(BIN)/python scripts/remove_near_duplicates.py --count 5000 $< $(UD)/ca_ancora-ud-dev.conllu.gz $(TO_TARGET)

# Text without labels, for the initial encoder to label.
$(WORK)/common-voice-ca-es.txt: | $(WORK)
	zcat $(CORPORA)/raw/common-voice-ca.txt.gz | awk 'NR % 3 == 0' | apertium -u cat-spa $(TO_TARGET)

$(WORK)/tatoeba-it-es.txt: | $(WORK)
	zcat $(CORPORA)/raw/tatoeba-eng-ita.tsv.gz | cut -f2 | awk 'NR % 8 == 0' | apertium -u ita-spa $(TO_TARGET)

$(WORK)/ancora-it.jsonl: | $(WORK)
	$(TRANSLATE) $(SPANISH_TO_ITALIAN) "$(ANCORA)" $(TO_TARGET)

$(WORK)/ancora-it-dev.jsonl: | $(WORK)
	$(TRANSLATE) $(SPANISH_TO_ITALIAN) "$(ANCORA_DEV)" $(TO_TARGET)

$(WORK)/frames-es-it.jsonl: | $(WORK)
	$(TRANSLATE) $(SPANISH_TO_ITALIAN) --partial "$(FRAMES_ES)" $(TO_TARGET)

$(WORK)/framenet-en.jsonl: | $(WORK)
	$(BIN)/python scripts/framenet_corpus.py --exclude-ids "$(EXCLUDE_IDS)" "$(NLTK)/framenet_v17" $(TO_TARGET)

$(WORK)/framenet-en-sample.jsonl: $(WORK)/framenet-en.jsonl
	$(BIN)/python scripts/framenet_sample.py --size $(FRAMENET_SAMPLE_SIZE) $< $(TO_TARGET)

$(WORK)/framenet-it.jsonl: $(WORK)/framenet-en-sample.jsonl
	$(TRANSLATE) $(ENGLISH_TO_ITALIAN) --partial $< $(TO_TARGET)

# The full texts have many targets a sentence but few frames, so the examples of lexical units get most of the subset.
$(WORK)/framenet-it-subset.jsonl: $(WORK)/framenet-it.jsonl
	awk '/"source": "fulltext/ { if (++texts % 3 == 0) print; next } ++examples <= 13000' $< $(TO_TARGET)

# The treebanks that allow commercial use, without the splits that are used for evaluation.
TREEBANKS_es = $(UD)/es_ancora-ud-train.* $(UD)/es_gsd-ud-train.* $(UD)/es_coser-*
TREEBANKS_ca = $(UD)/ca_ancora-ud-train.*
TREEBANKS_it = $(patsubst %,$(UD)/it_%-*,markit parlamint twittiro pud valico)

$(WORK)/verb-forms-%.tsv: | $(WORK)
	$(BIN)/python scripts/verb_forms.py --lang $* --trie data/$*/verb-forms.marisa $(TREEBANKS_$*) $(TO_TARGET)
