#version 330 core

flat in vec4 new_value;
out vec4 result;

void main() {
    result = new_value;
}
