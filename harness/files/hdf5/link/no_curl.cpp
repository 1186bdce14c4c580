// HDF5 1.14's archive always brings its S3 driver, and that calls libcurl. samebits opens only
// local files, so these refuse in libcurl's place, and the executable still needs only glibc.
namespace {

constexpr int curl_failed_init = 2;

}  // namespace

extern "C" {

int curl_global_init(long /*flags*/) { return curl_failed_init; }
void curl_global_cleanup() {}

void* curl_easy_init() { return nullptr; }
int curl_easy_setopt(void* /*handle*/, int /*option*/, ...) { return curl_failed_init; }
int curl_easy_perform(void* /*handle*/) { return curl_failed_init; }
void curl_easy_cleanup(void* /*handle*/) {}

void* curl_slist_append(void* /*list*/, const char* /*text*/) { return nullptr; }
void curl_slist_free_all(void* /*list*/) {}

}  // extern "C"
