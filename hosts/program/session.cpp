#include "hosts/program/session.hpp"

#include "hosts/program/rehearsals.hpp"
#include "runtime/drivers/cuda/cuda_driver.hpp"
#include "runtime/drivers/cuda/nvrtc.hpp"
#include "runtime/drivers/hip/hip_driver.hpp"
#include "runtime/drivers/hip/hiprtc.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/process.hpp"

#include <csignal>
#include <fcntl.h>
#include <span>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace replay {
std::string_view stand_in_source(std::string_view file_name);
}

namespace replay::program {
namespace {

/// The loader splits its list at spaces and colons, which an installation's path may have.
std::string name_for_loader(const Descriptor& file) { return std::format("/proc/{}/fd/{}", getpid(), file.number()); }

std::vector<std::string> environment_for(const Descriptor& channel) {
    const std::filesystem::path library = helper_program("replay-stand-in.so");
    static const Descriptor stand_in(open(library.c_str(), O_RDONLY | O_CLOEXEC));
    if (!stand_in) throw Error("{} is missing, so this installation is not whole", library.string());
    const bool is_plain = library.string().find_first_of(": ") == std::string::npos;
    const char* preloaded = std::getenv("LD_PRELOAD");
    std::vector<std::string> all{std::format("{}={}", channel_variable, name_for_loader(channel)),
                                 std::format("LD_PRELOAD={}{}{}", preloaded != nullptr ? preloaded : "",
                                             preloaded != nullptr ? ":" : "",
                                             is_plain ? library.string() : name_for_loader(stand_in))};
    for (char** one = environ; *one != nullptr; ++one) {
        const std::string_view setting = *one;
        if (!setting.starts_with("LD_PRELOAD=") && !setting.starts_with(std::string(channel_variable) + '='))
            all.emplace_back(setting);
    }
    return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

} // namespace

Session::Session(const std::vector<std::string>& command, Plan plan, Feed feed, Streams streams)
    : name_(command.at(0)), file_(memfd_create("replay-channel", MFD_CLOEXEC)),
      errors_(streams == Streams::hidden ? memfd_create("replay-errors", MFD_CLOEXEC) : -1),
      is_gone_([this] { return is_over_.load(); }) {
    const std::optional<std::filesystem::path> path = find_program(name_);
    if (!path) throw Error("cannot run {}: there is no such program, or it may not be executed", name_);
    void* memory = MAP_FAILED;
    if (file_ && ftruncate(file_.number(), sizeof(Channel)) == 0 && flock(file_.number(), LOCK_EX) == 0)
        memory = mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
    if (memory == MAP_FAILED) throw Error("cannot share memory with the program: {}", std::strerror(errno));
    channel_ = static_cast<Channel*>(memory);
    plan.skips = feed.recording != nullptr && feed.mark > 0;
    channel_->plan = plan;
    channel_->not_before = feed.recording != nullptr ? feed.recording->file().last_cycle().value + 1 : 1;

    std::vector<std::string> words = command;
    std::vector<std::string> settings = environment_for(file_);
    const std::vector<char*> argv = pointers_to(words);
    const std::vector<char*> envp = pointers_to(settings);
    const std::string failure = std::format("error: cannot run {}\n", name_);
    child_ = fork();
    if (child_ < 0) throw Error("cannot run {}: {}", name_, std::strerror(errno));
    if (child_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // As under a debugger, so that the addresses which the driver chooses repeat too.
        personality(static_cast<unsigned>(personality(0xffffffff)) | ADDR_NO_RANDOMIZE);
        std::signal(SIGPIPE, SIG_DFL);
        std::signal(SIGXFSZ, SIG_DFL);
        if (errors_) {
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
            dup2(errors_.number(), STDERR_FILENO);
        }
        execvpe(path->c_str(), argv.data(), envp.data());
        _exit(write(STDERR_FILENO, failure.data(), failure.size()) < 0 ? 126 : 127);
    }
    answerer_ = std::jthread([this] { answer_questions(); });
    if (plan.skips || plan.follows) feeder_ = std::jthread([=, this] { this->feed(feed, plan); });
}

Session::~Session() {
    if (!is_over_) {
        signal(SIGKILL);
        waitpid(child_, nullptr, 0);
    }
    is_over_ = true;
    answerer_ = {};
    feeder_ = {};
    munmap(channel_, sizeof(Channel));
}

void Session::signal(int number) {
    if (is_over_) return;
    channel_->may_die = 1;
    kill(child_, number);
    // Its id may be another's by now, unless it still has the channel.
    const int owner = channel_->owner;
    std::error_code gone;
    if (owner == 0 || owner == child_) return;
    for (const auto& one : std::filesystem::directory_iterator(std::format("/proc/{}/fd", owner), gone)) {
        if (std::filesystem::equivalent(one.path(), file_.path(), gone)) {
            kill(owner, number);
            return;
        }
    }
}

bool Session::has_exited() {
    if (int status = 0; !is_over_ && waitpid(child_, &status, WNOHANG) == child_) {
        signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        exit_status_ = signal_ != 0 ? 128 + signal_ : WEXITSTATUS(status);
        is_over_ = true;
    }
    return is_over_;
}

bool Session::next(Entry& entry, const std::function<void()>& tick) {
    const auto is_gone = [&] {
        if (has_feed_failed_) std::rethrow_exception(feed_failure_);
        if (tick) tick();
        return has_exited();
    };
    if (++entries_ % 256 == 0) is_gone();
    if (was_ended_ || !channel_->log.receive(entry, std::ref(is_gone))) return false;
    if (entry.kind == Kind::failure) throw Error("{}", entry.bytes);
    was_ended_ = entry.kind == Kind::end;
    return !was_ended_;
}

bool Session::read_pages(std::span<char> into) {
    return channel_->pages.read(into.data(), into.size(), [&] { return is_over_ || channel_->has_lost_pages != 0; });
}

std::string Session::ending() const {
    constexpr std::size_t longest = 2000;
    std::string text = signal_ != 0 ? std::format("{} was ended by a signal ({})", name_, strsignal(signal_))
                                    : std::format("{} ended with status {}", name_, exit_status_);
    const std::string errors = errors_ && exit_status_ != 0 ? read_file(errors_.path()) : "";
    if (errors.empty()) return text;
    return text + ", after it wrote:\n" + errors.substr(errors.size() - std::min(errors.size(), longest));
}

void Session::require_gpu() const {
    if (channel_->owner != 0) return;
    std::string reasons;
    bool has_gpu = false;
    for (const auto list : {cuda_devices, hip_devices}) {
        try {
            has_gpu = has_gpu || !list().empty();
        } catch (const Error& error) {
            reasons += std::format("\n  {}", error.what());
        }
    }
    if (has_gpu) throw UsedNoGpu("the program never used a GPU through CUDA or HIP; {}", ending());
    throw UsedNoGpu("the program never used a GPU, and this machine has none that works; {}{}", ending(), reasons);
}

bool Session::has_ended_early() const {
    return channel_->plan.skips && channel_->recorded.read_so_far() < skipped_bytes_;
}

std::string Session::answer(const Entry& question) {
    if (question.kind == Kind::device) return device_ = question.bytes;
    const std::string architecture = device_.substr(device_.rfind('\n') + 1);
    const bool checks = channel_->plan.skips && channel_->plan.structs != Structs::trust;
    if (question.kind == Kind::examine) return examiner_.examine(question.bytes, architecture, checks);
    if (question.kind == Kind::follow) return examiner_.follow(question.bytes, architecture);
    const auto compiler = device_.starts_with("hip") ? make_hiprtc(architecture) : make_nvrtc(architecture);
    return compiler->compile({.text = std::string(stand_in_source("device.inc")), .kernels = {}}).code;
}

void Session::answer_questions() {
    for (Entry question; channel_->questions.receive(question, is_gone_);) {
        try {
            channel_->answers.send(question.kind, answer(question), {}, is_gone_);
        } catch (const std::exception& error) {
            channel_->answers.send(Kind::failure, error.what(), {}, is_gone_);
        }
    }
}

void Session::feed(Feed feed, const Plan& plan) try {
    const auto send = [&](Kind kind, std::string_view head, std::string_view tail = {}) {
        return channel_->recorded.send(kind, head, tail, is_gone_);
    };
    const Recording& recording = *feed.recording;
    Recording::Reader reader(recording, 0);
    Entry entry;
    std::uint64_t skipped = 0;
    const auto send_log = [&](std::size_t mark) {
        for (reader.extend_to(mark); reader.next(entry);) {
            const bool is_needed =
                entry.kind != Kind::effect && entry.kind != Kind::kernel && entry.kind != Kind::state;
            if (is_needed && !send(entry.kind, entry.bytes)) return false;
            if (is_call(entry.kind) && entry.kind != Kind::poll) skipped = channel_->recorded.written_so_far();
        }
        return true;
    };
    const auto send_memory = [&](std::size_t mark) {
        if (!recording.marks()[mark].has_memory) return true;
        send(Kind::clear, {});
        Recording::Memory memory(recording, recording.marks()[mark]);
        for (auto chunk = memory.next(); !chunk.second.empty(); chunk = memory.next())
            if (!send(Kind::restore, raw(chunk.first), chunk.second)) return false;
        return true;
    };
    const bool rehearses = plan.skips && plan.structs != Structs::trust;
    const auto offer_memory = [&](const Rehearsal& one) {
        Entry wish{Kind::restore, {}};
        if (rehearses && !(send(Kind::rehearse, raw(one.head), one.tail) && channel_->wishes.receive(wish, is_gone_)))
            return false;
        return wish.kind != Kind::restore || send_memory(one.mark);
    };
    const std::vector<Rehearsal> rehearsals =
        rehearses ? plan_rehearsals(recording, feed.mark) : std::vector<Rehearsal>{{.mark = feed.mark}};
    for (const Rehearsal& one : std::span(rehearsals).first(rehearsals.size() - 1))
        if (!send_log(one.mark) || !offer_memory(one)) return;
    if (!send_log(feed.mark)) return;
    skipped_bytes_ = skipped;
    if (recording.marks()[feed.mark].has_memory && !(offer_memory(rehearsals.back()) && send(Kind::restored, {})))
        return;
    for (reader.extend_to(plan.follows ? SIZE_MAX : feed.mark); reader.next(entry);) {
        const bool is_needed = entry.kind != Kind::effect && entry.kind != Kind::data && entry.kind != Kind::printed;
        if (is_needed && !send(entry.kind, entry.bytes)) return;
    }
    send(Kind::end, {});
} catch (...) {
    feed_failure_ = std::current_exception();
    has_feed_failed_ = true;
}

} // namespace replay::program
