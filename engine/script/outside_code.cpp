#include "engine/script/outside_code.h"

#include "engine/core/text.h"
#include "engine/script/python_error.h"

namespace millrace {

namespace {

bool mentions(std::string_view text, std::string_view part) { return asciiLower(text).find(part) != std::string::npos; }

constexpr std::string_view builtinTypes = "str bytes int float bool list tuple set dict ndarray Path Tensor "
                                          "RaggedTensor SparseTensor TensorShape DType Dataset "
                                          "LookupTable Strategy Pattern Match";
constexpr std::string_view readingPackages =
    "tf np keras tf_keras tensorflow_datasets tensorflow_hub tensorflow_addons tensorboard absl argparse collections "
    "copy "
    "csv dataclasses datetime functools gc glob IPython itertools json logging math matplotlib mlflow multiprocessing "
    "os "
    "pandas pathlib pickle PIL platform pprint random re scipy seaborn shutil sklearn statistics string subprocess sys "
    "tempfile time torch tqdm typing wandb warnings yaml";

} // namespace

bool isAmong(std::string_view word, std::string_view spacedWords) {
  for (std::size_t at = spacedWords.find(word); !word.empty() && at != std::string_view::npos;
       at = spacedWords.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || spacedWords[at - 1] == ' ') && (end == spacedWords.size() || spacedWords[end] == ' ')) {
      return true;
    }
  }
  return false;
}

OutsideName::OutsideName(std::string_view dotted)
    : dotted_(dotted), package_(dotted.substr(0, dotted.find('.'))), last_(dotted.substr(dotted.rfind('.') + 1)) {}

bool OutsideName::isWellKnown() const {
  return isAmong(package_, builtinTypes) || isAmong(package_, readingPackages) || isPythonBuiltin(package_);
}

bool OutsideName::changesReceiver() const {
  return last_.starts_with("__") || last_.ends_with("update") ||
         isAmong(last_,
                 "add append byteswap clear discard extend fill insert itemset move_to_end partition pop popitem "
                 "put remove resize reverse setdefault setfield sort");
}

std::optional<std::size_t> OutsideName::changedArgument() const {
  if (isAmong(dotted_, "setattr delattr") ||
      (isAmong(package_, "np random") &&
       isAmong(last_, "at copyto fill_diagonal place put put_along_axis putmask shuffle"))) {
    return 0;
  }
  // NumPy's functions take `out` by position too.
  return package_ != "np"                                                      ? std::nullopt
         : isAmong(last_, "abs ceil exp floor log log1p negative sqrt square") ? std::optional<std::size_t>(1)
         : isAmong(last_, "add divide floor_divide maximum minimum mod multiply power round subtract true_divide")
             ? std::optional<std::size_t>(2)
         : last_ == "clip" ? std::optional<std::size_t>(3)
                           : std::nullopt;
}

bool OutsideName::mayShareParts() const {
  if (isAmong(package_, "np ndarray")) {
    return last_.starts_with("as") ? last_ != "astype"
                                   : last_.starts_with("atleast") || last_.ends_with("split") ||
                                         isAmong(last_, "diagonal expand_dims flip fliplr flipud moveaxis nditer ravel "
                                                        "reshape rollaxis rot90 squeeze swapaxes transpose view");
  }
  return !isAmong(package_, "tf keras matplotlib sklearn os math json str Path Tensor Dataset") &&
         last_ != "deepcopy" && !isAmong(dotted_, "abs all any bool float int isinstance len range repr round sum");
}

bool OutsideName::mayGiveDataset() const {
  const bool isTensorFlows = isAmong(package_, "tf keras Dataset") || package_.starts_with("tensorflow");
  return mentions(dotted_, "to_tf_dataset") ||
         (isTensorFlows && mentions(dotted_, "dataset") && !mentions(dotted_, "keras.datasets"));
}

std::vector<Ambient> OutsideName::changedStates() const {
  if (isAmong(dotted_, "exec globals locals")) {
    return {Ambient::GlobalNames};
  }
  if (last_ == "chdir") {
    return {Ambient::WorkingFolder};
  }
  if (isAmong(last_, "putenv unsetenv load_dotenv")) {
    return {Ambient::Environment};
  }
  const bool isKeras = mentions(dotted_, "keras");
  const bool seeds = mentions(last_, "seed") || last_ == "setstate";
  const bool usesPythons =
      !isWellKnown() || isKeras || (package_ == "random" && dotted_.find("Random") == std::string_view::npos);
  // Keras seeds its layers from Python's generator, and draws from TensorFlow's only where it makes a dataset.
  const bool usesTensorFlows =
      !isWellKnown() || package_ == "tensorflow_datasets" ||
      (isKeras ? last_ == "fit" || last_ == "set_random_seed" || mentions(last_, "dataset")
               : isAmong(package_, "tf Dataset") &&
                     (mentions(dotted_, "random") || mentions(last_, "sampl") || mentions(last_, "dropout") ||
                      mentions(last_, "initializer") ||
                      isAmong(last_, "list_files make_csv_dataset shuffle shuffle_and_repeat")));
  std::vector<Ambient> states;
  if (usesPythons && (seeds || Trace::current().pythonRandom)) {
    states.push_back(Ambient::PythonRandom);
  }
  if (usesTensorFlows && (seeds || Trace::current().globalSeed())) {
    states.push_back(seeds ? Ambient::GlobalSeed : Ambient::DerivedSeeds);
  }
  return states;
}

bool isPythonBuiltin(std::string_view name) {
  return isBuiltinException(name) || name.ends_with("Warning") ||
         isAmong(name,
                 "abs all any ascii bin bool bytearray bytes callable chr classmethod compile complex delattr dict "
                 "dir divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash "
                 "help hex id input int isinstance issubclass iter len list locals map max memoryview min next "
                 "object oct open ord pow print property quit range repr reversed round set setattr slice sorted "
                 "staticmethod str sum super tuple type vars zip NotImplemented Ellipsis __doc__ __import__");
}

bool isUsualModule(std::string_view dotted) {
  const std::string_view package = dotted.substr(0, dotted.find('.'));
  return package.starts_with('_') || package.empty() || dotted.starts_with("google.protobuf") ||
         isAmong(package, readingPackages) ||
         isAmong(
             package,
             "tensorflow numpy cv2 skimage h5py six requests rich wrapt packaging termcolor typing_extensions grpc "
             "setuptools pkg_resources urllib3 certifi markdown werkzeug gast flatbuffers ml_dtypes optree psutil "
             "abc array ast asyncio atexit base64 binascii bisect builtins bz2 calendar cmath cmd codecs colorsys "
             "concurrent configparser contextlib contextvars cProfile ctypes curses dbm decimal difflib dis distutils "
             "doctest email encodings enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib getopt "
             "getpass gettext graphlib grp gzip hashlib heapq hmac html http imghdr imp importlib inspect io "
             "ipaddress keyword linecache locale lzma marshal mimetypes mmap numbers operator optparse pdb pkgutil "
             "posix posixpath profile pstats pty pwd queue readline reprlib resource runpy sched secrets select "
             "selectors shelve shlex signal site socket sqlite3 ssl stat struct sysconfig syslog tarfile termios "
             "textwrap threading timeit tkinter token tokenize tomllib traceback tracemalloc tty types unicodedata "
             "unittest urllib uuid wave weakref webbrowser xml zipfile zlib zoneinfo");
}

} // namespace millrace
